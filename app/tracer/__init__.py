"""The path tracer, whose shaders are in shaders/. Start at scene.py, then renderer.py.

catalogue.py loads a scene. scene_file.py and camera_path.py read the files of docs/tracer.md, and mesh_files/ those of
docs/meshes.md, which mesh/ turns into tables. lit_renderer.py lights a scene, by lighting.py and darkness.py.
"""
