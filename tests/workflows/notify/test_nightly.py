"""`nightly --notify`."""

import email
import email.policy
import json
import logging
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest
import requests
from aiosmtpd.controller import Controller

import lcspark
from lcspark.cli.notify_options import notifying_from_options
from lcspark.lake import Lake
from lcspark.report.messages import in_words
from lcspark.workflows.notify import address, outbox
from lcspark.workflows.notify.from_lake import deliver
from lcspark.workflows.notify.outbox import Batch, Loss
from tests.lake.support import free_ports, other_model
from tests.report.support import HOSTILE, START, steady_well
from tests.workflows.notify.support import SECRET, webhook

QUIET = steady_well("Quiet", 1)


def losing(name, share=0.3):
    return steady_well(name, 2, (1, 0.4, share))


def test_a_loss_is_sent_once_when_new_and_once_when_worse(field, hook, tmp_path):
    well = steady_well("15/9-F-1", 3, (1, 2, 0.2))
    field.add(well[:600])
    (tmp_path / "tops.csv").write_text("well,formation,top (m)\n15/9-F-1,Utsira,900\n15/9-F-1,Tor,1500\n")
    field.run("context", tmp_path / "tops.csv")
    sent = []
    for rows in (well[600:1000], well[1000:1050], well[1050:], None):
        field.add(*([] if rows is None else [rows]))
        sent.append(field.night("--notify", hook.url)["messages"]["sent"])
        if len(sent) == 1:
            (event,) = lcspark.sql("FROM events", field.lake).itertuples()
    assert sent == [1, 0, 1, 0]
    assert hook.titles == ["New mud loss in 15/9-F-1: severe", "Worse mud loss in 15/9-F-1: severe"]
    first, second = (message["message"] for message in hook.messages)
    for fact in ("15/9-F-1", "1,030 m (3,379 ft), in Utsira", f"{event.rate_m3_h:.1f} m³/h", event.evidence):
        assert fact in first
    assert "Worse: volume doubled" in second


def test_a_message_names_a_zone_only_if_the_files_gave_one(field, hook):
    zoneless = losing("B")
    field.add(losing("A"), zoneless.assign(time=zoneless.time.dt.tz_localize(None)))
    field.night("--notify", hook.url)
    alarms = [line for line in hook.messages[0]["message"].splitlines() if line.startswith("Alarm: ")]
    assert sorted(line.endswith(" UTC") for line in alarms) == [False, True]


def test_a_first_run_sends_one_summary_and_so_does_a_flood(field, hook, monkeypatch):
    field.add(losing("A"), losing("B"))
    field.night("--notify", hook.url)
    field.add(losing("C"), losing("D"))
    field.night("--notify", hook.url)
    monkeypatch.setattr(outbox, "MOST_MESSAGES", 2)
    field.add(*map(losing, "EFG"))
    field.night("--notify", hook.url)
    assert sorted(hook.titles[1:3]) == ["New mud loss in C: severe", "New mud loss in D: severe"]
    assert hook.titles[::3] == ["Summary of 2 likely mud losses", "Summary of 3 likely mud losses"]
    assert "Well: A" in hook.messages[0]["message"] and "And 1 earlier one" in hook.messages[3]["message"]


def test_the_first_run_with_another_model_sends_one_summary(field, hook, tmp_path):
    field.add(QUIET)
    field.night("--notify", hook.url)
    field.add(losing("A"), losing("B"))
    field.night("--notify", hook.url, "--model", other_model(tmp_path / "other"))
    assert hook.titles == ["Summary of 2 likely mud losses"]


def test_what_was_scored_before_is_not_sent_but_a_run_without_the_option_hides_nothing_later(field, hook):
    field.add(losing("Old"))
    field.night()
    field.night("--notify", hook.url)
    field.add(losing("Grave"), losing("Slight", 0.05), losing("Withdrawn"))
    assert len(field.changes()) == 3
    field.run("withdraw", "--well", "Withdrawn")
    field.night("--notify", hook.url, "--notify-severity", "severe")
    assert hook.titles == ["New mud loss in Grave: severe"]


def test_a_failed_send_is_tried_again_there_alone_and_the_secret_shows_nowhere(field, hook, monkeypatch, caplog):
    caplog.set_level(logging.NOTSET + 1)
    field.add(losing("A"))
    with webhook() as other:
        unreachable = f"json://127.0.0.1:{free_ports(1)[0]}/{SECRET}"
        monkeypatch.setenv("LCSPARK_NOTIFY", f"{hook.url} {other.url} {unreachable}")
        hook.status = 503
        printed = field.night()
        assert (printed["status"], printed["events"], printed["messages"]["waiting"]) == ("ok", 1, 2)
        assert "address 1 (JSON) was not sent: it answered with HTTP status 503" in field.warned
        assert SECRET not in json.dumps(printed) + field.warned + caplog.text
        hook.status = 200
        for _ in range(2):
            field.night()
        assert (len(hook.messages), len(other.messages)) == (1, 1)
        with webhook() as corrected:
            assert field.night("--notify", hook.url, "--notify", corrected.url)["messages"]["waiting"] == 0
        assert (len(hook.messages), len(corrected.messages)) == (1, 1)
    lake = Lake(field.lake)
    assert SECRET not in str([lake.read(name).to_pylist() for name in ("runs", "_lcspark/ledgers/outbox")])


@pytest.mark.parametrize(
    "url", [f"nothing://{SECRET}", f"https://127.0.0.1/{SECRET}", f"json://:[{SECRET}", SECRET, ""]
)
@pytest.mark.parametrize("command", [["nightly", "--lake"], ["watch", "-", "--out"]])
def test_an_address_that_cannot_be_used_is_refused_and_not_shown(run_cli, tmp_path, caplog, command, url):
    code, said, warned = run_cli(*command, tmp_path, "--notify", url)
    assert (code, "address 1 of --notify" in warned) == (2, True)
    assert SECRET not in said + warned + caplog.text


def test_a_redirect_is_no_delivery(hook):
    hook.status = 302
    assert "302" in str(address.Address(hook.url, 1).send(address.Message("title", "body")))


def test_a_server_that_never_finishes_its_answer_is_given_up(monkeypatch):
    def drip():
        with server.accept()[0] as client, suppress(OSError):
            client.sendall(b"HTTP/1.1 200 OK\r\nLong: ")
            while not done.wait(0.05):
                client.sendall(b".")

    monkeypatch.setattr(address, "LONGEST_SEND_S", 0.3)
    done, before = threading.Event(), set(threading.enumerate())
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=drip, daemon=True).start()
        failure = address.Address(f"json://127.0.0.1:{server.getsockname()[1]}", 1).send(address.Message("a", "b"))
        assert "did not finish" in failure
        assert all(thread.daemon for thread in set(threading.enumerate()) - before)  # so the process can end
        done.set()


def test_runs_that_overlap_send_each_message_once(field, hook):
    field.add(QUIET)
    field.night("--notify", hook.url)
    field.add(losing("A"), losing("B"))
    field.night()
    hook.before_answering = lambda: time.sleep(0.2)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: deliver(Lake(field.lake), notifying_from_options([hook.url], "seepage")), range(2)))
    assert sorted(hook.titles) == ["New mud loss in A: severe", "New mud loss in B: severe"]


def loss_in(well):
    times = {"alarm_time": START, "last_seen_time": START, "timezone": "UTC"}
    figures = dict.fromkeys(["rate_m3_h", "peak_rate_m3_h", "latest_rate_m3_h", "volume_m3"], 9.0)
    words = {"event_id": "ev1", "status": "ongoing", "confidence": "likely", "severity": "severe", "evidence": "rang"}
    return Loss(well=well, hole_depth_m=None, bit_depth_m=None, **times, **figures, **words)


def test_a_loss_that_gets_worse_during_its_send_still_waits_and_one_that_only_ends_does_not():
    sending = Batch().with_news(loss_in("A"), is_due=True)
    later = loss_in("A").model_copy(update={"volume_m3": 20})
    assert [sending.with_news(later, is_due).after(sending).count for is_due in (True, False)] == [1, 0]


@pytest.mark.parametrize("form", ["text", "html"])
def test_a_wells_name_stays_text_in_a_mail(form):
    async def keep(server, session, envelope):
        mails.append(envelope)
        return "250 OK"

    mails, (port,) = [], free_ports(1)
    server = Controller(SimpleNamespace(handle_DATA=keep), hostname="127.0.0.1", port=port, server_hostname="mail")
    server.start()
    try:
        url = f"mailto://127.0.0.1:{port}?from=lcspark@example.org&to=rig@example.org&format={form}"
        message = in_words(Batch(losses=(loss_in(f"{HOSTILE}\r\nBcc: other@example.org"),)))
        assert address.Address(url, 1).send(message) is None
    finally:
        server.stop()
    mail = email.message_from_bytes(mails[0].content, policy=email.policy.default)
    assert (mails[0].rcpt_tos, mail["Subject"]) == (["rig@example.org"], "New mud loss: severe")
    body = mail.get_body().get_content()
    assert "井\\r\\nBcc:" in body and ("<img" in body) == (mail.get_body().get_content_type() == "text/plain")


@pytest.mark.parametrize("url", ["slack://T1/B2/C3", "workflows://127.0.0.1/flow/signature", "discord://1/token"])
def test_a_wells_name_calls_nobody_and_makes_no_link_in_a_chat(url, monkeypatch):
    def answer(session, request, **_):
        posted.append(json.dumps(json.loads(request.body)))
        response = requests.Response()
        response.status_code, response._content = 200, b"ok"
        return response

    posted = []
    monkeypatch.setattr(requests.Session, "send", answer)
    monkeypatch.delattr(socket, "getaddrinfo")  # so that nothing can leave by another way
    acted_on = ["<!channel>", "@everyone", "<@123>", "<at>all</at>"]
    name = " ".join([*acted_on, "[a](b)"])
    assert address.Address(url, 1).send(in_words(Batch(losses=(loss_in(name),)))) is None
    assert "Depth" in posted[0]
    never = {"slack": acted_on, "workflows": ["<at>", "[a](b)"], "discord": ["@everyone", "<@123>", "[a](b)"]}
    assert [it for it in never[url.partition(":")[0]] if it in posted[0]] == []
