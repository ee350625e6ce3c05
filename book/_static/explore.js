// Draws a figure's own numbers with Plotly, whose script is fetched when a reader first asks.
// The chart is described by `spareparts.report.explorer`.
(() => {
  const script = new URL("plotly.min.js", document.currentScript.src);
  let loading;

  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const load = () =>
    (loading ??= new Promise((onload, onerror) =>
      document.head.append(make("script", { src: script, onload, onerror })),
    ));
  const distinct = (rows, column) => [...new Set(rows.map((row) => String(row[column])))];
  const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;"); // Plotly reads tags
  const number = (value) => value.toLocaleString("en", { maximumSignificantDigits: 4 }).replace("-", "−");
  const isDark = () => document.documentElement.dataset.theme === "dark";
  // Plotly's own would label 20 and 50 as 2 and 5.
  const LOG_TICKS = [-2, -1, 0, 1, 2, 3, 4, 5, 6].flatMap((power) => [1, 2, 5].map((n) => n * 10 ** power));
  const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x"];

  function menu(name, values, onchange) {
    const select = make("select", { onchange }, ...values.map((value) => new Option(value, value)));
    return [select, make("label", { hidden: values.length < 2 }, `${name} `, select)];
  }

  function shade(chart, name) {
    const colour = chart.colours[name];
    const channels = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
    const lightened = `rgb(${channels.map((each) => Math.min(255, each + 140))})`;
    return isDark() && Math.max(...channels) < 110 ? lightened : colour;
  }

  function traces(chart, name, rows, y) {
    const color = shade(chart, name);
    const order = Object.keys(chart.colours).indexOf(name);
    const column = (key) => rows.map((row) => row[key] ?? row[y]);
    const [x, low, high] = [chart.x, `${y} low`, `${y} high`].map(column);
    const text = rows.map((row, n) => {
      const interval = low[n] < high[n] ? ` [${number(low[n])}, ${number(high[n])}]` : "";
      const about = row[chart.point] ?? name;
      const lines = [String(about), `${chart.x}: ${number(x[n])}`, `${y}: ${number(row[y])}${interval}`];
      return lines.map(asText).join("<br>");
    });
    const band = { x: [...x, ...[...x].reverse()], y: [...high, ...[...low].reverse()] };
    const line = { color, dash: ["solid", "dash", "dot"][Math.floor(order / SYMBOLS.length) % 3] };
    const marker = { size: 7, symbol: SYMBOLS[order % SYMBOLS.length] };
    if (chart.point || chart.averaged) {
      const [array, arrayminus] = [high, low].map((ends) => ends.map((end, n) => Math.abs(end - rows[n][y])));
      const error_y = { array, arrayminus, color, width: 0, thickness: 1 };
      const mode = chart.point ? "markers" : "lines+markers";
      return [{ x, y: column(y), text, mode, line, marker: { ...marker, color }, error_y, hoverinfo: "text" }];
    }
    return [
      { ...band, mode: "none", fill: "toself", fillcolor: color, opacity: 0.2, hoverinfo: "skip" },
      { x, y: column(y), text, mode: "lines+markers", line, marker, hoverinfo: "text" },
    ];
  }

  function layout(chart, y, unit) {
    const [color, gridcolor] = isDark() ? ["#CED6DD", "#333A45"] : ["#222832", "#E5E5E5"];
    const axis = (name, unit) => ({
      title: { text: asText(unit ? `${name} (${unit})` : name) },
      ...(chart.logarithmic.includes(name) && { type: "log", tickvals: LOG_TICKS, tickformat: ",~r" }),
      zerolinecolor: "#888",
      automargin: true,
      gridcolor,
    });
    const clear = { paper_bgcolor: "transparent", plot_bgcolor: "transparent" };
    const frame = { margin: { l: 10, r: 10, t: 30, b: 10 }, showlegend: false };
    return { ...clear, ...frame, font: { color, size: 13 }, xaxis: axis(chart.x), yaxis: axis(y, unit) };
  }

  function explorer(chart, title) {
    const [plot, choices] = ["plot", "choices"].map((className) => make("div", { className }));
    const chosen = new Map();
    const subjectOf = (row) => `${row[chart.subject]}${chart.each ? `, ${chart.each} ${row[chart.each]}` : ""}`;
    const [subject, subjects] = menu("Subject", [...new Set(chart.rows.map(subjectOf))], draw);
    const [measure, measures] = menu("Show", chart.y, draw);

    function draw() {
      const y = measure.value;
      const rows = chart.rows.filter((row) => subjectOf(row) === subject.value && y in row);
      const names = distinct(rows, chart.curve);
      const first = names.some((name) => chart.first.includes(name)) ? chart.first : names.slice(0, 5);
      names.forEach((name) => chosen.has(name) || chosen.set(name, checkbox(name, first.includes(name))));
      for (const [name, label] of chosen) {
        label.hidden = !names.includes(name);
        label.style.borderColor = shade(chart, name);
      }
      const shown = names.filter((name) => chosen.get(name).control.checked);
      const own = (name) => rows.filter((row) => String(row[chart.curve]) === name);
      const sorted = (name) => own(name).sort((a, b) => a[chart.x] - b[chart.x]);
      const data = shown.flatMap((name) => traces(chart, name, sorted(name), y));
      const modeBarButtons = [["zoom2d", "pan2d", "autoScale2d"]];
      const options = { responsive: true, displaylogo: false, modeBarButtons };
      Plotly.react(plot, data, layout(chart, y, rows[0]?.[chart.unit]), options);
    }

    function checkbox(name, checked) {
      const box = make("input", { type: "checkbox", checked, onchange: draw });
      return choices.appendChild(make("label", {}, box, ` ${name}`));
    }

    new MutationObserver(draw).observe(document.documentElement, { attributeFilter: ["data-theme"] });
    const about = `${title}. ${chart.averaged ? "Points are means over seeds. " : ""}`;
    const note = make("p", { className: "small-print" }, `${about}Any bands or bars are 95% intervals.`);
    const menus = make("div", { className: "choices" }, subjects, measures);
    return [make("div", { className: "explorer" }, menus, choices, plot, note), draw];
  }

  function offer(button) {
    const picture = button.closest(".exhibit").querySelector("a.enlarge");
    let panel, draw;
    button.hidden = false;
    button.onclick = async () => {
      try {
        await load();
      } catch {
        Object.assign(button, { textContent: "The explorer did not load", disabled: true });
        return;
      }
      if (!panel) {
        const caption = button.closest(".exhibit").querySelector(".caption-text, .again").textContent;
        [panel, draw] = explorer(JSON.parse(button.dataset.chart), caption.split(/\.(\s|$)/)[0]);
        picture.after(panel);
      }
      picture.hidden = !picture.hidden;
      panel.hidden = !picture.hidden;
      button.textContent = picture.hidden ? "Back to the figure" : "Explore";
      if (picture.hidden) draw();
      button.closest(".exhibit").scrollIntoView({ block: "nearest" });
    };
  }

  addEventListener("DOMContentLoaded", () => document.querySelectorAll("button.explore").forEach(offer));
})();
