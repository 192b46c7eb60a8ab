from grader.authoring import AgentTask

task = AgentTask(algorithm="sac", forbid=["stable_baselines3"])
