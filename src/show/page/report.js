
// Which page is shown: the address ends in "#estimate", or else in nothing or a task's number.

function drawAll() {
  for (const each of [timeline, ...Object.values(estimateTimelines)]) each.draw();
}

function turnPage() {
  const showsEstimate = raw.estimate !== null && location.hash === "#estimate";
  byId("run-page").hidden = showsEstimate;
  byId("estimate-page").hidden = !showsEstimate;
  byId("run-tab").classList.toggle("current", !showsEstimate);
  byId("estimate-tab").classList.toggle("current", showsEstimate);
  drawAll();
  revealNumber(location.hash.slice(1));
}

document.title = `${run.program} · tilestitch`;
byId("program").textContent = run.program;
fillRun();
fillRanks();
if (raw.estimate !== null) {
  const { chip, seconds } = raw.estimate.about;
  byId("tabs").hidden = false;
  byId("estimate-tab").textContent = `Estimate for ${chip.name}: ${duration(seconds * 1e9)}`;
  fillEstimate(raw.estimate);
}
window.onresize = drawAll;
window.onhashchange = turnPage;
turnPage();
