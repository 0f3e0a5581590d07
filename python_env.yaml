dependencies:
  - "-r requirements.txt"
