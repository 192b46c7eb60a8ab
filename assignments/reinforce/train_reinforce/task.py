from grader.authoring import AgentTask

task = AgentTask(algorithm="reinforce", forbid=["stable_baselines3"])
