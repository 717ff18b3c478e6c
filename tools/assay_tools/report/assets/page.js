const { figures, failures, assay } = JSON.parse(document.getElementById("data").textContent);
const { before, changes } = figures;
const flag = (text) => element("code", {}, text);
const advice = () => ["add ", flag("--tasks FILE"), ", or score with ", flag("--keep-text"), "."];
const placeholder = (...text) => element("p", { class: "empty" }, text);

function headlines() {
  const share = (label, now, earlier, note) => now && tile(label, percent(now.value), [
    range(now), note, earlier && `was ${percent(earlier.value)}`,
  ]);
  const earlier = (k) => before?.curve.find((point) => point.k === k);
  const first = figures.curve[0], last = figures.curve.length > 1 && figures.curve.at(-1), vote = figures.majority;
  const among = ({ tasks }) => tasks < figures.tasks && `of ${counted(tasks, "task")}`;
  return element("div", { class: "tiles", id: "headlines" },
    first && share("pass@1", first.pass, earlier(1)?.pass, among(first.pass)),
    last && share(`pass@${last.k}`, last.pass, earlier(last.k)?.pass, among(last.pass)),
    vote && share("Majority vote", vote, before?.majority, among(vote)),
    last && share(`Best of ${last.k} by reward`, last.best, earlier(last.k)?.best, among(last.best)),
    share("Groups with no signal", figures.no_signal, before?.no_signal),
    tile("Mean reward", decimal(figures.mean_reward), [
      `of ${counted(figures.graded, "response")}`, before && `was ${decimal(before.mean_reward)}`,
    ]));
}

function changesCard() {
  const { tasks, accuracy, reward, moves, changed } = changes;
  const step = (label, mean, scale, digits) => {
    const [low, high] = mean.interval ?? [-Infinity, Infinity], isClear = low > 0 || high < 0;
    return tile(label, signed(scale * mean.value, digits), [
      mean.interval && `${signed(scale * low, digits)} to ${signed(scale * high, digits)}`,
      !isClear && mean.value !== 0 && "could be chance",
    ], isClear ? tone(mean.value) : "");
  };
  const unpaired = [[tasks.only_before, "only before"], [tasks.only_after, "only now"], [tasks.ungraded, "with no grade"]]
    .filter(([number]) => number).map(([number, why]) => `${counted(number, "task")} ${why}`).join(", ");
  const versions = Object.entries(figures.versions)
    .filter(([name, now]) => Object.hasOwn(before.versions, name) && `${before.versions[name]}` !== `${now}`)
    .map(([name, now]) => ` The grader ${name} went from version ${before.versions[name]} to ${now}.`);
  const outcome = (name) => [dot(COLOURS[name]), spoken(name)];
  return card("changes", `Since ${before.file}`,
    ["Tasks are paired by id.", unpaired && ` Not compared: ${unpaired}.`, versions,
      changed.length < tasks.better + tasks.worse && " The largest changes are listed."],
    element("div", { class: "tiles" },
      accuracy && step("pass@1, in points", accuracy, 100, 1), reward && step("Mean reward", reward, 1, 3),
      tile("Tasks better", whole(tasks.better), [], tone(tasks.better)),
      tile("Tasks worse", whole(tasks.worse), [], tone(-tasks.worse)), tile("The same", whole(tasks.same), [])),
    table(["File", "Responses", "Right", "Mean reward", "Verdicts"],
      [["Before", before], ["Now", figures]].map(([name, side]) => verdictRow(name, side)), true),
    moves.length > 0 && element("div", { class: "legend" }, "Response by response:", moves.slice(0, 6).map((move) =>
      element("span", {}, outcome(move.before), " → ", outcome(move.after), ` ${whole(move.responses)}`))),
    changed.length > 0 && changeList(changed));
}

const verdictRow = (name, row) => [name, whole(row.responses), percent(row.accuracy), decimal(row.mean_reward), stack(row)];

function curveCard() {
  return card("curve", "pass@k", "The chance that k responses to a task include a right one.",
    curveChart(figures.curve, before));
}

function signalCard() {
  const { solved, no_signal: silent } = figures;
  const about = `${percent(silent.value)} of groups give all their responses one reward, and so teach nothing: ` +
    `${whole(silent.all_wrong)} all wrong, ${whole(silent.all_right)} all right` +
    (silent.same_reward ? `, ${whole(silent.same_reward)} others.` : ".");
  const bars = solved.map(({ share, tasks }) => ({
    label: `${Math.round(100 * share)}%`, value: tasks,
    colour: share === 0 ? "var(--bad)" : share === 1 ? "var(--good)" : "var(--blue)",
    lines: [share % 1 ? `about ${percent(share)} right` : share ? "all right" : "all wrong", counted(tasks, "task")],
  }));
  return card("signal", "Signal", about, bars.length > 0 &&
    barChart({ title: "Tasks by their share of right responses", caption: "tasks, by their share of right responses", bars }));
}

function lengthCard() {
  return card("length", "Reward against length", "A slope here is one that training will climb.",
    figures.length ? lengthChart(figures.length) : placeholder("Results do not hold the responses. For this plot, ", advice()));
}

function rewardCard() {
  const bars = figures.rewards.map(({ reward, responses }) => ({
    label: brief(Number(reward.toFixed(3))), value: responses, colour: "var(--blue)",
    lines: [`reward ${decimal(reward)}`, counted(responses, "response")],
  }));
  const parts = Object.entries(figures.components).map(([name, mean]) => `${name} ${decimal(mean)}`).join(", ");
  return card("rewards", "Rewards", parts ? `The mean of each part: ${parts}.` : "How often each reward was paid.",
    barChart({ title: "Responses by reward", caption: "responses, by reward", bars }));
}

function verdictCard() {
  const names = Object.keys(figures.by), holder = element("div");
  const choice = menu("Field to split by", names.map((name) => [name, `By ${name.replace(/^metadata\./, "")}`]));
  const show = () => holder.replaceChildren(table([choice.value, "Responses", "Right", "Mean reward", "Verdicts"],
    figures.by[choice.value].map((row) => verdictRow(row.value, row)), true));
  choice.value = names.find((name) => figures.by[name].length > 1) ?? "grader";
  show();
  return card("verdicts", "Verdicts", "What the graders said, in all and split by grader or by a field of the metadata.",
    stack(figures),
    legend(inOrder(figures.outcomes).map((name) => [COLOURS[name],
      `${spoken(name)} ${whole(figures.outcomes[name])} (${percent(figures.outcomes[name] / figures.responses)})`])),
    element("div", { class: "controls", oninput: show }, choice), holder);
}

function failureCard() {
  const { total, rows } = failures;
  return card("failures", "Failures", [
    "Responses that were not right, or got no grade.",
    rows.length < total && ` Of ${whole(total)}, an even sample is here, with the rare kinds kept whole.`,
    total > 0 && !figures.length && [" To see each response and reference, ", advice()],
  ], total ? failureList(failures) : placeholder("Nothing failed."));
}

function header() {
  const ungraded = figures.responses - figures.graded;
  const graders = Object.entries(figures.versions).map(([name, versions]) => `${name} v${versions.join("/")}`);
  return [
    element("h1", {}, figures.file),
    element("p", {}, `${counted(figures.responses, "response")} to ${counted(figures.tasks, "task")}`,
      graders.length > 0 && ` · graded by ${graders.join(", ")}`),
    ungraded > 0 && element("p", { class: "notice" },
      `${counted(ungraded, "response")} got no grade, which is not a reward of 0. No rate on this page counts them.`),
  ];
}

const sections = [changes && ["changes", "Changes"], ["plots", "Plots"], ["verdicts", "Verdicts"], ["failures", "Failures"]];
document.body.append(
  element("nav", {}, element("div", {}, element("b", {}, "ASSAY"),
    sections.filter(Boolean).map(([id, name]) => element("a", { href: `#${id}` }, name)))),
  element("main", {}, header(), headlines(), changes && changesCard(),
    element("div", { class: "columns", id: "plots" },
      figures.curve.length > 1 && curveCard(), figures.no_signal && signalCard(),
      figures.graded > 0 && [lengthCard(), rewardCard()]),
    verdictCard(), failureCard(),
    element("footer", {}, `Ranges are 95% intervals over tasks. Made by Assay ${assay}.`)),
  tip);
