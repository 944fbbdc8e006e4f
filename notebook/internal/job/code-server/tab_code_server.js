// VS Code saves a second after each edit, or else keeps a copy on the cluster that its next window restores. A page cannot ask it
// whether it has, so what was typed counts as unsaved until its server has been heard from well after that, and for longer
// while a tab has its dot. Not for ever, as a file that is only ever copied keeps that.
"use strict";
(nbferry => {
  if (window.top != window) return;
  const SETTLE_MS = 1500, SLOW_SAVE_MS = 15000;
  let typedAt = -Infinity, safeUpTo = -Infinity;

  for (const type of ["keydown", "paste", "cut"]) {
    addEventListener(type, event => event.target.closest?.(".part.editor") && (typedAt = performance.now()), true);
  }
  window.WebSocket = new Proxy(WebSocket, {
    construct(...parts) {
      const socket = Reflect.construct(...parts);
      if (!socket.url.includes("reconnectionToken=")) return socket;
      socket.addEventListener("open", () => {
        // The server of another job answers too, but only to hang up.
        const acceptedAt = performance.now() + SETTLE_MS;
        socket.addEventListener("message", () => performance.now() > acceptedAt && (safeUpTo = performance.now() - SETTLE_MS));
      });
      return socket;
    },
  });

  nbferry.unsaved = () => typedAt > safeUpTo - (document.querySelector(".part.editor .tab.dirty") ? SLOW_SAVE_MS : 0);
  // VS Code cannot carry on with another server. With unsaved edits it says so itself, and they can still be copied.
  let leaving = false;
  nbferry.onBack = isNewJob => (leaving = isNewJob && !nbferry.unsaved()) && location.reload();
  // It would ask first, only because its server has gone.
  addEventListener("beforeunload", event => leaving && event.stopImmediatePropagation(), true);
  nbferry.dock = () => {
    const bar = document.querySelector(".part.statusbar > .right-items");
    return bar?.offsetHeight > 0 && bar;
  };

  const style = document.createElement("style");
  style.textContent = `
    .part.statusbar #nbferry-item { color: inherit !important; font: inherit !important; height: 100%; }
    .part.statusbar #nbferry-item:hover { background: var(--vscode-statusBarItem-hoverBackground) !important; }`;
  document.head.append(style);

  // These are defaults, which the user's own settings beat.
  const meta = document.getElementById("vscode-workbench-web-configuration");
  if (!meta) return;
  const settings = JSON.parse(meta.dataset.settings);
  settings.configurationDefaults = {
    "extensions.autoCheckUpdates": false, "extensions.autoUpdate": false, "telemetry.telemetryLevel": "off",
    // With a second or less, VS Code shows no dot.
    "files.autoSaveDelay": 1001,
    ...settings.configurationDefaults,
  };
  meta.dataset.settings = JSON.stringify(settings);
})(window.nbferry);
