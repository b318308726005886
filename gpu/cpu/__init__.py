"""The CPU engine. Start at engine.py; docs/development.md explains the kernel, which is the C in native/.

schedule.py orders the work, and plan.py lays out its buffers. pre_post.py and temporal.py run the steps around it.
"""
