"""In the browser, a finished report is saved, archived or mailed, and says whether it went."""

from pathlib import Path

import pytest
from playwright.async_api import expect
from pypdf import PdfReader
from python_calamine import CalamineWorkbook

import agency
from tests.gateway.console.test_analyst_loop import SALES
from tests.gateway.console.test_pages import PHONE, button, forget_errors, run_state

pytestmark = pytest.mark.xdist_group("console")


@pytest.fixture
async def report(up, visit, issue, tmp_path):
    """The page of a report whose author may approve, with "Send…" open, and the report's HTML."""
    Path("sales.csv").write_text(SALES)
    token = await issue(tmp_path.name, "submit", "approve")
    async with agency.connect(up.address, token=token) as mesh:
        run = await mesh.run("Write a sales report", inputs="sales.csv", out="out")
    page = await visit(f"/runs/{run.run_id}?tab=report", token=token, **PHONE)
    await page.get_by_text("Send…").click()
    up.mailbox.envelopes.clear()
    yield page, Path("out/report.html").read_bytes()
    up.mailbox.envelopes.clear()


async def send(page, to):
    await page.get_by_label("Recipients").fill(to)
    await button(page, "Send").click()


async def test_the_report_that_she_reads_is_sent_once_it_is_approved(up, report, axe, tmp_path):
    page, shown = report
    await send(page, "managers")
    await expect(page.get_by_role("alert")).to_contain_text("management")
    forget_errors(page, "400")

    async def lose_the_reply(route):
        await route.fetch()
        await route.abort()

    await page.route("**/send", lose_the_reply, times=1)
    await send(page, "management; b@example.com")
    await expect(page.get_by_role("alert")).to_contain_text("The gateway does not answer")
    forget_errors(page, "net::ERR_")
    await page.reload()
    await button(page, "Send").click()
    heading = "Send this mail to a@example.com, b@example.com?"
    await expect(page.locator(".request h2")).to_have_text(heading)
    await axe(page)
    assert await page.evaluate("document.documentElement.scrollWidth") == 375
    assert up.mailbox.envelopes == []
    await button(page, "Approve").click()
    await expect(page.locator(".outcome .state")).to_have_text("Sent")
    (mail,) = up.mailbox.messages
    assert [each.get_payload(decode=True) for each in mail.iter_attachments()] == [shown]
    await page.get_by_role("link", name="Runs").click()
    await expect(page.locator("tbody tr").filter(has_text=tmp_path.name)).to_have_count(2)


async def test_excel_and_pdf_are_made_of_a_report_that_has_none(report):
    page, _ = report
    saved = {}
    for label in "Excel", "PDF":
        async with page.expect_download() as download:
            await button(page, label).click()
        file = await download.value
        await file.save_as(saved.setdefault(label, file.suggested_filename))
    assert "4,003" in PdfReader(saved["PDF"]).pages[0].extract_text()
    book = CalamineWorkbook.from_path(saved["Excel"])
    sheets = [
        book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in book.sheet_names
    ]
    assert any(4003 in row for rows in sheets for row in rows)


async def test_an_archive_that_worked_on_a_retry_leaves_no_warning(up, visit, mesh):
    Path("sales.csv").write_text(SALES)
    (obstacle := up.folder / "records").touch()
    run = await mesh.run("Write a sales report and archive it", inputs="sales.csv")
    page = await visit(f"/runs/{run.run_id}")
    await expect(page.locator(".notice").first).to_contain_text("Cannot archive")
    obstacle.unlink()
    await button(page, "Retry").click()
    await expect(run_state(page)).to_have_text("Done")
    await expect(page.locator(".notice")).to_have_count(0)


async def test_a_mail_that_the_server_refuses_is_not_sent(up, report):
    page, _ = report
    await send(page, "nobody@example.com")
    await button(page, "Approve").click()
    await expect(page.locator(".outcome .state")).to_have_text("Not sent")
    await expect(page.locator(".outcome")).to_contain_text("550 No such user")
    assert up.mailbox.envelopes == []


async def test_an_unknown_outcome_shows_the_letter_and_is_never_called_not_sent(up, report):
    page, _ = report
    up.mailbox.replies["kept"] = "hang up"
    await send(page, "management")
    await button(page, "Approve").click()
    doubt = page.locator(".request", has_text="Unknown outcome")
    await expect(doubt).to_contain_text("twice")
    await expect(doubt.locator(".content")).to_contain_text("a@example.com")
    await button(doubt, "Fail the task").click()
    await expect(page.locator(".outcome .state")).to_have_text(["It may have been sent"] * 2)
    assert len(up.mailbox.envelopes) == 1


async def test_doubtful_rows_are_corrected_before_their_report_is_mailed(up, visit, mesh, issue):
    comments = ["The card form rejects me.", "I cannot log in since the update.", "Payment failed."]
    Path("comments.txt").write_text("\n".join(comments))
    up.mailbox.envelopes.clear()
    page = await visit("/inbox")
    first = await mesh.run(
        "Analyse this customer feedback and send it to management",
        inputs="comments.txt",
        params={"modules": "login, payment problems, payment errors"},
    )
    assert first.state == "blocked"
    await expect(button(page, "Review them")).to_be_visible()
    await page.get_by_role("link", name=first.goal).last.click()
    await page.get_by_role("heading", level=1, name=first.goal).wait_for()
    await button(page, "Review them").click()
    await page.get_by_label("Choice for row 3").select_option("login")
    await button(page, "Run again with the checked rows (1)").click()
    await expect(page.get_by_role("link", name=first.run_id)).to_be_visible()
    again = await mesh.get((await mesh.runs())[0].run_id, wait=True)
    assert (again.state, (await mesh.get(first.run_id)).state) == ("blocked", "cancelled")

    approver = await visit("/inbox", token=await issue("reader", "approve"))
    await expect(approver.locator(".request")).to_have_count(1)
    await button(approver, "Approve").click()
    await expect(approver.locator(".outcome .state")).to_have_text("Sent")
    await mesh.wait(again.run_id, out="again")
    assert "Payment failed.,login," in Path("again/items.csv").read_text()
    (mail,) = up.mailbox.messages
    up.mailbox.envelopes.clear()
    assert (
        next(mail.iter_attachments()).get_payload(decode=True)
        == Path("again/report.html").read_bytes()
    )
