"use strict";
// Verdicts given on the cards. They are kept by verdicts.html, and saved as one file for `lcspark label`.
{
  const bar = document.querySelector("#verdicts"), forms = [...document.querySelectorAll("form.verdict")];
  const { store, unit } = bar.dataset, perM3 = Number(bar.dataset.perM3);
  const frame = Object.assign(document.createElement("iframe"), { src: store, hidden: true });
  const shown = (m3) => (m3 === null ? "" : Number((m3 * perM3).toFixed(4)));
  let kept = {}, author = "", isStored = false, sent = 0;

  const send = (changes) => {
    bar.setAttribute("aria-busy", true);
    frame.contentWindow.postMessage({ changes, author, number: ++sent }, "*");
  };
  const change = (changes) => {
    kept = Object.fromEntries(Object.entries({ ...kept, ...changes }).filter(([, verdict]) => verdict));
    send(changes);
    refresh();
  };
  const saidOn = (form) => kept[form.dataset.event] ?? JSON.parse(form.dataset.said);

  const refresh = () => {
    for (const form of forms) {
      const said = saidOn(form), { cause, comment, corrected, undo, details } = form.elements;
      for (const button of form.elements.verdict) button.setAttribute("aria-pressed", button.value === said.verdict);
      [details.hidden, undo.hidden] = [!said.verdict, !(form.dataset.event in kept)];
      corrected.parentElement.hidden = said.verdict === "dismissed";
      if (details.contains(document.activeElement) && document.hasFocus()) continue; // it is being typed in
      [cause.value, comment.value, corrected.value] = [said.cause ?? "", said.comment ?? "", shown(said.corrected_volume_m3)];
      form.elements.author.value = kept[form.dataset.event]?.author ?? author;
    }
    const count = Object.keys(kept).length, unsaved = Object.values(kept).filter((it) => !it.isSaved).length;
    const where = isStored ? "in this browser" : "on this page only: save before you leave it";
    bar.hidden = !count;
    bar.querySelector("b").textContent = `${count} verdict${count > 1 ? "s" : ""} ${where}${unsaved ? ` (${unsaved} not saved)` : ""}`;
  };

  for (const form of forms) {
    const { cause, comment, corrected, undo, details } = form.elements;
    const give = (verdict) => {
      const isCorrected = verdict !== "dismissed" && corrected.value && corrected.validity.valid;
      const said = { ...JSON.parse(form.dataset.said), verdict, cause: cause.value, comment: comment.value };
      said.corrected_volume_m3 = isCorrected ? Number(corrected.value.replace(",", ".")) / perM3 : null;
      said.author = author = form.elements.author.value;
      change({ [form.dataset.event]: { ...said, decided_time: new Date().toISOString() } });
    };
    for (const button of form.elements.verdict) button.onclick = () => give(button.value);
    details.oninput = () => give(saidOn(form).verdict);
    corrected.onchange = () => corrected.reportValidity();
    undo.onclick = () => change({ [form.dataset.event]: null });
  }

  // As `write_csv` does, it puts an apostrophe before text that a spreadsheet would run as a formula.
  const cell = (value) => `"${String(value ?? "").trim().replace(/^[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
  bar.querySelector("[name=save]").onclick = () => {
    const texts = ["well", "onset_time", "end_time", "verdict", "cause", "comment", "author", "decided_time"];
    const volumes = ["detected_volume", "corrected_volume"];
    const rows = Object.entries(kept).map(([id, it]) => [id, ...texts.map((name) => it[name]), ...volumes.map((name) => shown(it[`${name}_m3`]))]);
    const lines = [["event_id", ...texts, ...volumes.map((name) => `${name}_${unit}`)], ...rows].map((row) => `${row.map(cell)}\r\n`);
    const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" })); // the mark tells Excel that it is UTF-8
    Object.assign(document.createElement("a"), { href, download: "verdicts.csv" }).click();
    change(Object.fromEntries(Object.entries(kept).map(([id, it]) => [id, { ...it, isSaved: true }])));
  };
  bar.querySelector("[name=forget]").onclick = () => {
    if (confirm("Clear the verdicts in this browser? Those in the lake stay.")) change(Object.fromEntries(Object.keys(kept).map((id) => [id, null])));
  };

  addEventListener("message", ({ source, data }) => {
    if (source !== frame.contentWindow || data.number < sent) return; // a late answer would undo what was given since
    bar.setAttribute("aria-busy", false);
    [kept, author, isStored] = [data.verdicts, data.author, true];
    refresh();
  });
  addEventListener("pageshow", () => send({})); // the Back button may bring a page as it was
  frame.onload = () => send(kept);
  document.body.append(frame);
  refresh();
}
