"""The page frame, tables, words and plot style that features share. It knows no feature."""
