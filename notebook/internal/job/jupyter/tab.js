// The page's websocket to the job's Jupyter, and what the other tab_*.js files share. They run before Jupyter's own.
"use strict";
(nbferry => {
  const RECONNECT_MS = 1000;
  const listeners = {};
  let socket;

  // Each open document has edited(), and saveNow() which resolves once it has tried.
  nbferry.documents = new Set();
  nbferry.unsaved = () => [...nbferry.documents].some(open => open.edited());
  nbferry.save = () => Promise.allSettled([...nbferry.documents].map(open => open.saveNow()));
  nbferry.connected = false;
  nbferry.unique = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

  // on listens for the server's messages by type. "new-job" follows the first "hello" of another Jupyter at this address.
  nbferry.on = (type, listener) => {
    (listeners[type] ??= new Set()).add(listener);
    return () => listeners[type].delete(listener);
  };
  nbferry.send = message => nbferry.connected && socket.send(JSON.stringify(message));

  // What does not fit this Jupyter must not stop its page.
  nbferry.neverThrows = action => (...args) => {
    try {
      action(...args);
    } catch (error) {
      console.error("nbferry:", error);
    }
  };
  const emit = message => [...listeners[message.type] ?? []].forEach(listener => nbferry.neverThrows(listener)(message));

  function connect() {
    socket = new WebSocket(`ws://${location.host}/nbferry/tab`);
    socket.onmessage = event => emit(JSON.parse(event.data));
    socket.onclose = () => {
      nbferry.connected = false;
      setTimeout(connect, RECONNECT_MS);
    };
  }

  nbferry.on("hello", ({server}) => {
    nbferry.connected = true;
    if (server != nbferry.server) {
      nbferry.server = server;
      emit({type: "new-job"});
    }
  });
  // Resolves once this job's Jupyter answers, and never if it has ended.
  nbferry.sameJob = () => new Promise(resolve => {
    if (nbferry.connected) return resolve();
    const {server} = nbferry, stop = nbferry.on("hello", hello => (stop(), hello.server == server && resolve()));
  });
  nbferry.on("save", () => nbferry.save().then(() => nbferry.send({type: "saved"})));

  // Saves a document soon after each edit. save() rejects if it did not, and wanted() says whether it may without the user asking.
  nbferry.Autosave = class {
    static PAUSE_MS = 1500;
    static LATEST_MS = 5000;
    // Where a whole notebook is uploaded over a slow link, most of the time is left to the cells.
    static BACKOFF_FACTOR = 3;

    constructor({edited, save, wanted, longestBackoff = 60000}) {
      Object.assign(this, {edited, save, wanted, longestBackoff, backoffUntil: 0});
      nbferry.documents.add(this);
      this.stopListening = nbferry.on("hello", () => this.soon());
    }

    soon(pause = nbferry.Autosave.PAUSE_MS) {
      const now = performance.now();
      this.latest = Math.min(this.latest ?? Infinity, now + (pause && nbferry.Autosave.LATEST_MS));
      clearTimeout(this.timer);
      this.timer = setTimeout(() => {
        this.latest = undefined;
        if (nbferry.connected && this.wanted()) this.saveNow();
      }, Math.max(Math.min(pause, this.latest - now), pause && this.backoffUntil - now));
    }

    // One save at a time. Those that are asked for meanwhile share the next.
    saveNow() {
      return this.queued ??= Promise.resolve(this.saving).then(() => {
        this.queued = undefined;
        return this.saving = this.attempt();
      });
    }

    async attempt() {
      if (!nbferry.documents.has(this) || !this.edited()) return;
      const began = performance.now(), outages = nbferry.outages;
      await this.save().catch(() => this.soon(nbferry.Autosave.LATEST_MS));
      const took = outages == nbferry.outages ? performance.now() - began : 0;
      this.backoffUntil = performance.now() + Math.min(took * nbferry.Autosave.BACKOFF_FACTOR, this.longestBackoff);
    }

    dispose() {
      clearTimeout(this.timer);
      this.stopListening();
      nbferry.documents.delete(this);
    }
  };
  nbferry.outages = 0;
  nbferry.on("hello", () => nbferry.outages++);

  // tab_status.js calls this each time that it draws, and so only where it tells of a lost server itself.
  nbferry.dock = () => {
    // Jupyter's own dialog for that blames the network, and stays in the way once that is back.
    const failures = window.jupyterapp?.serviceManager?.connectionFailure;
    if (failures) failures.emit = () => {};
    window.Jupyter?.notebook?.events.off("kernel_connection_failed.Kernel");
    const bar = document.getElementById("jp-main-statusbar");
    return bar?.offsetHeight > 0 && bar.lastElementChild;
  };

  // Not at once, so that the page's own files come first.
  addEventListener("load", connect);
  // A page that is kept for the Back button is frozen, and a stop would wait for its save. It reconnects when it wakes.
  addEventListener("pagehide", () => socket?.close());
})(window.nbferry);
