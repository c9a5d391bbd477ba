"""The five passes of a build, and the executors that run their tasks."""
