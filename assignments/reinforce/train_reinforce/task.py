from grader.authoring import AgentTask

task = AgentTask(algorithm="reinforce", tries=3, forbid=["stable_baselines3"])
