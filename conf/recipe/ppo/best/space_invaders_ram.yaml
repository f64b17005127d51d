defaults:
  - alien_ram
