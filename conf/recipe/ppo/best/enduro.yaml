defaults:
  - asterix
