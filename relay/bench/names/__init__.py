"""`relay bench --names`: is the advice right, and how many bytes does an answer take?"""
