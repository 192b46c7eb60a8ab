from grader.authoring import Task

task = Task(tunes=True)
