"""`export`: write a model as ONNX, SQL or a scorecard, and prove it on the user's rows."""
