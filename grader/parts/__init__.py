"""The parts that RL's update rules are made of, and the mistakes in each."""
