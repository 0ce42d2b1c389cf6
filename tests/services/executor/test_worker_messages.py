import pytest

from agency_services.executor.worker_messages import Frames, ToWorker, frame


@pytest.mark.parametrize("piece", [1, 3, 50, 10_000])
def test_messages_are_read_whole_and_in_order_however_they_are_cut(piece):
    sent = [(ToWorker.SUBMIT, (b"x" * 200,)), (ToWorker.PING, ()), (ToWorker.STOP, ("a", b"b"))]
    data, frames = b"".join(frame(kind, *parts) for kind, parts in sent), Frames()
    pieces = (data[at : at + piece] for at in range(0, len(data), piece))
    assert [(ToWorker(k), parts) for each in pieces for k, parts in frames.add(each)] == sent
