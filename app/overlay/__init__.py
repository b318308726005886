"""The ImGui overlay. Start at overlay.py, which takes input and draws the panels around the canvas.

panels/ has one panel a file, made of widgets.py. binding/ alone knows which ImGui library is in use.
"""
