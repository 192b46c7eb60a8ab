"""The parts that RL's update rules are made of, and the mistakes in each.

mistakes      the catalogue: each mistake's id and sentence
spelling      a way to make a mistake: one argument or part of a rule, replaced
one_step      the spellings of the mistakes in r + gamma * value(s'), for NumPy and torch alike
q_learning    those of them that can be read off a whole agent's Q-values
actor_critic  those that can be read off a critic that learns from rollouts
small_world   what the worlds of a whole agent's checks are built on
cases         ready-made inputs for tasks. A handout does not have it
formulas      right rules, part by part. They are solutions, so no handout has them, and no worker may read them
"""
