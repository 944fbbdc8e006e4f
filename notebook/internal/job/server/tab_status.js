// nbferry's status item, banners and buttons. They talk to the broker on the user's computer, which answers while the job
// cannot, and which sends all the text. This also runs in the page that the broker shows in the place of the app's.
// An app's own script may give window.nbferry dock(), which returns the item's place, and unsaved().
"use strict";
(async () => {
  if (window.top != window) return;
  const RETRY_MS = 1000, STUCK_MS = 2000, REFUSED_RETRY_MS = 3000, REDRAW_MS = 1000, NOTES_KEPT = 50;
  const KEY = "nbferry-key", CLOSED_NOTES = "nbferry-closed-notes";
  // "waiting" or "ended" in the broker's own page.
  const placeholder = document.documentElement.dataset.nbferry;

  // Storage belongs to the address with its port. A browser may refuse it.
  function stored(name, value) {
    try {
      return value ? localStorage.setItem(name, value) : localStorage.getItem(name);
    } catch {
      return null;
    }
  }

  // A browser runs one websocket handshake at a time for an address, across all its tabs, and the broker holds
  // the app's until it can be reached. Those are closed to let this one through, and their owners try again.
  const NativeSocket = WebSocket, connecting = new Set();
  const otherTabs = new BroadcastChannel("nbferry-make-way");
  const closeConnecting = otherTabs.onmessage = () => connecting.forEach(other => other.close());
  window.WebSocket = new Proxy(NativeSocket, {
    construct(...parts) {
      const other = Reflect.construct(...parts);
      if (new URL(other.url).host == location.host) connecting.add(other);
      for (const event of ["open", "close"]) other.addEventListener(event, () => connecting.delete(other));
      return other;
    },
  });

  // view is the last that the broker sent. problem takes its place while the broker is gone, or refuses this tab.
  let socket, view, problem, retry;
  // A broker that is closing keeps the port until each tab has said, once, that it sends nothing more.
  let noticed = false;

  function connect(key) {
    const current = socket = new NativeSocket(`ws://${location.host}/nbferry/status${noticed ? "?noticed" : ""}`);
    noticed = false;
    const stuck = setInterval(() => (closeConnecting(), otherTabs.postMessage("")), STUCK_MS);
    let answered = false, refused = false;
    current.onopen = () => {
      clearInterval(stuck);
      current.send(key);
    };
    current.onmessage = event => {
      const message = JSON.parse(event.data);
      answered = nbferryGuard.isFromBroker(message);
      if (!answered) return current.close();
      if (message.dialog) return ask(message.dialog);
      refused = Boolean(message.refused);
      problem = message.refused;
      if (message.view) take(message.view);
      draw();
    };
    current.onclose = () => {
      clearInterval(stuck);
      nbferryGuard.socketClosed(answered);
      // The app's own socket may have noticed first, and be on its way to whoever has the port now.
      if (answered && !refused) closeConnecting();
      if (placeholder && (!view || refused)) return (placeholder == "waiting" || view) && reloadSoon();
      // One that was cut gets another try before anything is said.
      if (!answered) problem = view?.offline ?? problem;
      // A tab that has opened the address's new link has signed this one in too, by its cookie.
      const again = () => (clearTimeout(timer), retry = undefined, connect(refused && stored(KEY) || key));
      const timer = setTimeout(again, refused ? REFUSED_RETRY_MS : RETRY_MS);
      retry = again;
      if (answered) noticed = false;
      if (answered && !refused) nbferryGuard.drained().then(() => (noticed = true, retry?.()));
      draw();
    };
  }

  const reloadSoon = () => setTimeout(() => location.reload(), RETRY_MS);
  const send = request => socket.readyState == NativeSocket.OPEN && socket.send(JSON.stringify(request));

  function take(next) {
    if (placeholder && next.ready) location.reload();
    if (next.ready && view && !view.ready) panelOpen = false;
    // A question about what can no longer be done is withdrawn.
    if (asked && (asked.session != next.session || !next.buttons?.some(offered => offered.verb == asked.confirm.verb && !offered.busy))) {
      panelOpen ||= confirmed && asked.confirm.verb != "stop";
      dialog.close();
    }
    for (const id of closed) if (!next.banners?.some(banner => banner.id == id)) closed.delete(id);
    view = next;
  }

  // Strings among the children become text nodes, so nothing that is shown is ever read as markup.
  function make(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children.flat().filter(Boolean));
    return node;
  }
  const paragraph = (text, className = "") => text && make("p", {className}, text);
  const row = children => children.length > 0 && make("div", {className: "nbferry-row"}, children);

  // What has not changed is left alone: it may have the keyboard's focus, selected text, or the first half of a click.
  function fill(parent, children) {
    const old = new Set(parent.children);
    const sameBox = (one, other) => one.tagName == "DIV" && one.cloneNode().isEqualNode(other.cloneNode());
    const next = children.flat().filter(Boolean).map(node => {
      const kept = [...old].find(one => one.isEqualNode(node) || sameBox(one, node));
      if (!old.delete(kept)) return node;
      if (!kept.isEqualNode(node)) fill(kept, [...node.children]);
      return kept;
    });
    old.forEach(node => node.remove());
    next.forEach((node, i) => parent.children[i] == node || parent.insertBefore(node, parent.children[i] ?? null));
  }

  const item = make("button", {id: "nbferry-item", className: "nbferry", type: "button", onclick: () => showPanel(!panelOpen)});
  const panel = make("section", {id: "nbferry-panel", className: "nbferry", tabIndex: -1});
  const banners = make("div", {id: "nbferry-banners", className: "nbferry"});
  const dialog = make("dialog", {id: "nbferry-dialog", className: "nbferry", onclose: () => dialog.open || (asked = undefined)});
  const closed = new Set();
  let panelOpen = false, asked, confirmed;

  function showPanel(open) {
    panelOpen = open;
    draw();
    if (open) panel.focus();
  }

  function verbButton({verb, label, busy}, index) {
    return make("button", {
      type: "button", name: verb, disabled: Boolean(busy), className: index == 0 && verb != "stop" && verb != "cancel-renewal" ? "nbferry-main" : "",
      onclick(event) {
        // By a double click's second half, another button may be under the pointer.
        if (event.detail > 1) return;
        send({session: view.session, verb});
        showPanel(verb == "start-again" || verb == "cancel-renewal" && panelOpen);
      },
    }, label);
  }

  const closedNotes = () => stored(CLOSED_NOTES)?.split("\n") ?? [];

  function closeBanner({id, note}) {
    closed.add(id);
    if (note) stored(CLOSED_NOTES, [...closedNotes(), id].slice(-NOTES_KEPT).join("\n"));
    draw();
  }

  function bannerText({text, hint, detail, unsaved}) {
    return [
      paragraph(text, "nbferry-strong"), paragraph(hint), detail && make("pre", {}, detail),
      unsaved && window.nbferry?.unsaved?.() && paragraph(unsaved, "nbferry-strong"),
    ];
  }

  function bannerNode(banner) {
    const close = make("button", {type: "button", className: "nbferry-close", title: banner.close, onclick: () => closeBanner(banner)}, "\u00d7");
    close.setAttribute("aria-label", banner.close);
    const node = make("div", {className: `nbferry-banner nbferry-${banner.tone}`},
      make("div", {}, bannerText(banner), row((banner.buttons ?? []).map(verbButton))), close);
    node.dataset.id = banner.id;
    node.setAttribute("role", "alert");
    return node;
  }

  // Everything that a banner has said is here too, as the banner may have been closed.
  function summary(shown, heading) {
    const told = shown.banners ?? [];
    return [
      make(heading, {}, shown.title), (shown.lines ?? []).filter(line => !told.some(banner => banner.text == line)).map(line => paragraph(line)),
      ...told.map(bannerText), placeholder && told.length == 0 && paragraph(shown.waiting), row((shown.buttons ?? []).map(verbButton)),
    ];
  }

  function draw() {
    const shown = problem ? {item: problem.item, title: problem.item, tone: "bad", banners: [problem.banner]} : view;
    if (!shown || !document.body) return;
    if (!style.isConnected) {
      document.head.append(style);
      document.body.append(dialog, ...placeholder ? [] : [banners, panel]);
    }
    for (const node of [item, panel, banners, dialog]) node.lang = view?.language ?? "";
    if (placeholder) {
      if (!view) return;
      const main = document.querySelector("main");
      main.className = "nbferry";
      document.title = `${shown.title} - nbferry`;
      return fill(main, summary(shown, "h1"));
    }
    // A status bar comes late, and can be switched off. Some pages have none.
    const docked = window.nbferry?.dock?.(), home = docked || document.body;
    if (item.parentNode != home) home.append(item);
    item.className = `nbferry nbferry-${shown.tone}${docked ? "" : " nbferry-floating"}`;
    if (item.textContent != shown.item) item.textContent = shown.item;
    item.setAttribute("aria-expanded", panelOpen);
    panel.hidden = !panelOpen;
    fill(panel, panelOpen ? summary(shown, "h2") : []);
    const hidden = new Set([...closed, ...closedNotes()]);
    fill(banners, panelOpen ? [] : (shown.banners ?? []).filter(banner => !hidden.has(banner.id)).map(bannerNode));
  }

  function ask(question) {
    asked = question;
    confirmed = false;
    const inputs = [];
    const fields = (question.fields ?? []).map(({name, label, value, help, error}) => {
      const input = make("input", {name, value, maxLength: 200, autocomplete: "off", spellcheck: false, className: error ? "nbferry-bad" : ""});
      input.setAttribute("aria-invalid", Boolean(error));
      inputs.push(input);
      return make("label", {}, make("span", {className: "nbferry-strong"}, label), input, make("small", {className: error ? "nbferry-error" : ""}, error || help));
    });
    const cancel = make("button", {type: "button", onclick: () => dialog.close()}, question.cancel);
    const confirm = make("button", {name: "confirm", className: question.danger ? "nbferry-main nbferry-danger" : "nbferry-main"}, question.confirm.label);
    confirm.addEventListener("click", event => event.detail > 1 && event.preventDefault());
    // The dialog stays until the broker has taken the values, or asks again.
    function onsubmit(event) {
      event.preventDefault();
      confirmed = true;
      send({session: question.session, verb: question.confirm.verb, confirmed, values: Object.fromEntries(inputs.map(input => [input.name, input.value]))});
    }
    dialog.replaceChildren(make("form", {onsubmit}, make("h2", {}, question.title), question.lines.map(line => paragraph(line)), fields, row([cancel, confirm])));
    dialog.setAttribute("aria-label", question.title);
    if (!dialog.open) dialog.showModal();
    const first = inputs.find(input => input.className) ?? inputs[0];
    (first ?? cancel).focus();
    first?.select();
  }

  // Notebook 6 takes any key that reaches the document for a shortcut, such as x for cutting a cell.
  for (const node of [item, panel, banners, dialog]) {
    for (const type of ["keydown", "keypress", "keyup", "paste"]) node.addEventListener(type, event => event.stopPropagation());
  }
  panel.addEventListener("keydown", event => event.key == "Escape" && (showPanel(false), item.focus()));
  addEventListener("pointerdown", event => panelOpen && !event.target.closest?.(".nbferry") && showPanel(false), true);

  // Jupyter's theme gives the colours where there is one. The ids and :is() outweigh the page's own rules, and Lab's toasts and dialogs go up to 10000.
  const style = make("style", {}, `
    :is(.nbferry, #_), :is(.nbferry, #_) * { all: revert; box-sizing: border-box; }
    :is(.nbferry, #_) {
      --paper: var(--jp-layout-color1, Canvas); --ink: var(--jp-ui-font-color1, CanvasText); --edge: var(--jp-border-color1, #8888);
      color: var(--ink); font: 14px/1.4 var(--jp-ui-font-family, system-ui, sans-serif); overflow-wrap: anywhere;
      --tone: #1976d2;
    }
    :is(.nbferry-good, #_) { --tone: #2e9e4f; }
    :is(.nbferry-warning, #_) { --tone: #e68a00; }
    :is(.nbferry-bad, #_) { --tone: #e53935; }
    :is(.nbferry, #_) :is(p, pre, h2, label) { margin: 0 0 8px; }
    :is(.nbferry, #_) h2 { font-size: 16px; }
    :is(.nbferry, #_) pre { max-height: 7em; overflow: auto; white-space: pre-wrap; font-size: 12px; opacity: 0.85; }
    :is(.nbferry, #_) .nbferry-strong { font-weight: 600; }
    :is(.nbferry, #_) .nbferry-row { display: flex; flex-wrap: wrap; gap: 8px; margin: 12px 0 8px; }
    :is(.nbferry, #_) :is(button, input) { font: inherit; color: inherit; background: none; border: 1px solid var(--edge); border-radius: 4px; padding: 5px 12px; }
    :is(.nbferry, #_) button { cursor: pointer; }
    :is(.nbferry, #_) button:disabled { opacity: 0.5; cursor: progress; }
    :is(.nbferry, #_) button.nbferry-main { background: #1976d2; border-color: transparent; color: white; }
    :is(.nbferry, #_) button.nbferry-danger { background: #d32f2f; }
    :is(.nbferry, #_) button.nbferry-close { border: 0; padding: 0 6px; font-size: 20px; line-height: 1; }
    :is(main.nbferry, #_) { font: inherit; }
    :is(main.nbferry, #_) h1 { font-size: 1.6rem; }
    :is(main.nbferry, #_) :is(p, pre) { margin-bottom: 1em; }
    #nbferry-item.nbferry { background: none; border: 0; padding: 0 8px; font-size: var(--jp-ui-font-size1, 13px); white-space: nowrap; cursor: pointer; }
    #nbferry-item.nbferry:hover { background: var(--jp-layout-color3, #eee); }
    #nbferry-item::before { content: ""; display: inline-block; width: 9px; height: 9px; margin-right: 6px; border-radius: 50%; background: var(--tone); }
    #nbferry-item.nbferry.nbferry-floating { position: fixed; z-index: 999; right: 20px; bottom: 6px; padding: 2px 10px; border: 1px solid var(--edge); border-radius: 12px; background: var(--paper); }
    :is(#nbferry-panel, #nbferry-dialog, #nbferry-banners .nbferry-banner):not(#_) {
      background: var(--paper); border: 1px solid var(--edge); border-radius: 6px; padding: 14px 16px 6px; box-shadow: 0 2px 14px #0006;
    }
    #nbferry-panel.nbferry { position: fixed; z-index: 10001; right: 12px; bottom: 36px; width: min(380px, 100vw - 24px); max-height: 80vh; overflow: auto; outline: 0; }
    #nbferry-panel.nbferry[hidden] { display: none; }
    #nbferry-banners.nbferry { position: fixed; z-index: 10001; left: 50%; bottom: 36px; transform: translateX(-50%); width: min(600px, 100vw - 24px); display: grid; gap: 8px; }
    #nbferry-banners .nbferry-banner:not(#_):not(#_) { display: flex; justify-content: space-between; align-items: start; gap: 8px; border-left: 6px solid var(--tone); }
    #nbferry-banners .nbferry-banner > div { min-width: 0; }
    #nbferry-dialog.nbferry { width: min(440px, 100vw - 24px); }
    #nbferry-dialog::backdrop { background: #0007; }
    #nbferry-dialog :is(label, small) { display: grid; gap: 3px; }
    #nbferry-dialog.nbferry input.nbferry-bad { border-color: var(--tone); }
    #nbferry-dialog.nbferry .nbferry-error { color: var(--jp-error-color1, #d32f2f); font-size: inherit; }
    #nbferry-dialog.nbferry .nbferry-row { justify-content: end; }
    @media print { .nbferry { display: none !important; } }
  `);

  // In the broker's page, which anyone may load, the key is one that a signed-in page has left, or is made from the link's token.
  let key = window.nbferry?.key;
  const token = placeholder && new URLSearchParams(location.search).get("token");
  if (key) {
    stored(KEY, key);
  } else if (token && crypto.subtle) {
    const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(`nbferry tab ${token}`));
    key = [...new Uint8Array(digest)].map(byte => byte.toString(16).padStart(2, "0")).join("");
  }
  key ??= stored(KEY);
  if (!key) return placeholder == "waiting" && reloadSoon();
  connect(key);
  // A page that is only kept for the Back button is no open tab.
  addEventListener("pagehide", () => socket.close());
  setInterval(() => document.hidden || draw(), REDRAW_MS);
  // A tab in the background has its timers slowed to one a minute.
  document.addEventListener("visibilitychange", () => (retry?.(), draw()));
  nbferryGuard.hurry = () => document.hidden && retry?.();
})();
