"""The path tracer, whose shaders are in shaders/. Start at scene.py, then renderer.py.

scene_file.py and camera_path.py read the files of docs/tracer.md.
"""
