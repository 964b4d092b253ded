"""Reading a plan, and drafting a first one."""
