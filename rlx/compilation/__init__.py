"""Turns a function that updates tensors in place into a cached, compiled one."""
