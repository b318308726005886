"""The one recipe for a frame, shared by the viewer and the batch: guides, colour, passes, alpha and history."""
