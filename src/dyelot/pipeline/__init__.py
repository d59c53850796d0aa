"""The kinds of load and the jobs that run them. Nothing here imports Prefect."""
