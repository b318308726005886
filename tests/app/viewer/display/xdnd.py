"""The sending side of X11's drag and drop, as a file manager does it."""

import time
from contextlib import closing

from Xlib import X
from Xlib.display import Display
from Xlib.protocol import event

from tests.app.viewer.driver import PATIENCE_S

VERSION = 5


def drop(display_name, window_id, uri_list, let_target_run, *, vanish=False):
    """Drops the bytes on a window. With `vanish`, the sender's window closes before it is told the outcome."""
    with closing(Display(display_name)) as display:
        atom, target = display.intern_atom, display.create_resource_object("window", window_id)
        source = display.screen().root.create_window(0, 0, 1, 1, 0, X.CopyFromParent)
        source.set_selection_owner(atom("XdndSelection"), X.CurrentTime)

        def send(name, *words):
            target.send_event(
                event.ClientMessage(window=target, client_type=atom(name), data=(32, [source.id, *words]))
            )

        def receive(kind):
            deadline_s = time.monotonic() + PATIENCE_S
            while True:
                while not display.pending_events():
                    assert time.monotonic() < deadline_s, "the window never answered"
                    let_target_run()
                if (received := display.next_event()).type == kind:
                    return received

        send("XdndEnter", VERSION << 24, atom("text/uri-list"), 0, 0)
        send("XdndPosition", 0, 20 << 16 | 20, X.CurrentTime, atom("XdndActionCopy"))
        receive(X.ClientMessage)
        send("XdndDrop", 0, X.CurrentTime, 0, 0)
        request = receive(X.SelectionRequest)
        fields = {name: getattr(request, name) for name in ("time", "requestor", "selection", "target", "property")}
        if uri_list is None:
            fields["property"] = X.NONE
        else:
            request.requestor.change_property(request.property, request.target, 8, uri_list)
        request.requestor.send_event(event.SelectionNotify(**fields))
        if vanish:
            source.destroy()
        if vanish or uri_list is None:  # GLFW does not answer a refusal
            display.sync()
            let_target_run()
            let_target_run()
        else:
            receive(X.ClientMessage)
