"""PPO and its variants."""
