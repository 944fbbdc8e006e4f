// Autosave and a new job's kernels, for the documents of JupyterLab and Notebook 7.
"use strict";
(nbferry => {
  const RETRY_MS = 2000, LIGHT_BACKOFF_MS = 3000;
  // While Save As asks for a name, Lab takes any other file's save for the answer.
  let saveAsDialogs = 0;
  const open = new Set(), {neverThrows} = nbferry;

  // Lab passes over a save that fails under this name in silence.
  const silentFailure = () => Object.assign(new Error("The save is tried again."), {name: "ModalCancelError", again: true});
  // A Jupyter with a new token refuses the page, until its new link is opened in this browser.
  const isOffline = error => error instanceof TypeError || [502, 503, 504].includes(error.response?.status) || error.response?.status == 403 && !nbferry.connected;

  // Waits out a lost link, where Lab would show a dialog.
  async function retryWhileOffline(request) {
    for (;;) {
      try {
        return await request();
      } catch (error) {
        if (!isOffline(error)) throw error;
        await new Promise(resolve => setTimeout(resolve, RETRY_MS));
      }
    }
  }

  class OpenDocument {
    constructor(app, context, panel) {
      this.context = context;
      this.changes = this.changesSent = 0;
      const major = parseInt(app.version), modern = major >= (app.name.includes("Notebook") ? 7 : 4);
      if (panel.content.activeCell !== undefined && modern && context.path.endsWith(".ipynb")) {
        this.notebook = new nbferry.Notebook(app, panel, this);
      }
      this.autosave = new nbferry.Autosave({
        edited: () => context.isReady && context.contentsModel?.writable && (this.notebook?.edited() ?? context.model.dirty),
        save: () => this.autosaveNow(),
        longestBackoff: this.notebook && LIGHT_BACKOFF_MS,
        wanted: () => !this.declined && !saveAsDialogs && (!app.commands.hasCommand("docmanager:toggle-autosave") || app.commands.isToggled("docmanager:toggle-autosave")),
      });
      // Of two saves at once, Lab takes the first for another program's.
      const save = context.save.bind(context);
      this.queueSave = automatic => {
        const saved = Promise.resolve(this.turn).then(() => (this.automatic = automatic, context.isDisposed || save()));
        this.turn = saved.catch(() => {}).then(() => this.saving = this.automatic = false);
        return saved;
      };
      context.save = () => this.queueSave(false);
      const saveAs = context.saveAs.bind(context);
      context.saveAs = () => {
        saveAsDialogs++;
        return saveAs().finally(() => (saveAsDialogs--, open.forEach(one => one.autosave.soon())));
      };
      context.model.contentChanged.connect(() => {
        this.changes++;
        this.autosave.soon();
      });
      context.saveState.connect((_, state) => this.noteSave(state));
      const stopListening = nbferry.on("new-job", () => this.startKernel(app));
      context.sessionContext.kernelChanged.connect((_, {newValue}) => this.kernelName = newValue?.name ?? this.kernelName);
      // Lab may find that the last job's kernel is gone before this page has heard of the new job, which needs no dialog.
      const session = context.sessionContext, showError = session._displayKernelError;
      session.kernelChanged.connect(() => this.kernelServer = nbferry.server);
      session._displayKernelError = async (...error) => {
        const ofLastJob = session.session?.kernel?.status == "dead" && (!nbferry.connected || this.kernelServer != nbferry.server);
        if (!ofLastJob) await showError.apply(session, error);
      };
      context.disposed.connect(() => {
        open.delete(this);
        this.autosave.dispose();
        this.notebook?.dispose();
        stopListening();
      });
    }

    async autosaveNow() {
      try {
        await this.queueSave(true);
      } catch (error) {
        // After a question about a file that has changed, the next save is the user's.
        this.declined = error.name == "ModalCancelError" && !error.again;
        throw error;
      }
    }

    noteSave(state) {
      // The path that Lab goes on with, even if the file is renamed meanwhile.
      this.saving = state == "started" && this.context.path;
      if (state == "started") this.changesSent = this.changes;
      if (state == "failed") this.failing = true;
      if (state != "completed") return;
      this.failing = this.declined = false;
      // Lab takes what was typed during the save for saved.
      if (this.notebook?.edited() ?? this.changes != this.changesSent) {
        this.context.model.dirty = true;
        this.autosave.soon();
      }
    }

    // The user is told once of a disk that is full, and not every few seconds.
    async request(ours, usual) {
      try {
        return await retryWhileOffline(async () => {
          // The user has closed it meanwhile, and chosen to discard the edits.
          if (this.context.isDisposed) throw silentFailure();
          return await ours?.() ?? usual();
        });
      } catch (error) {
        throw error.again || this.automatic && this.failing && error.response?.status != 404 ? silentFailure() : error;
      }
    }

    async checkBeforeSave(usual) {
      const model = await this.request(() => this.notebook?.check(), usual);
      // Lab would show an error for a document that was closed while it asked.
      if (this.context.isDisposed) throw silentFailure();
      return model;
    }

    async startKernel(app) {
      const session = this.context.sessionContext;
      if (!this.kernelName) return;
      await retryWhileOffline(() => Promise.all([app.serviceManager.kernels.refreshRunning(), app.serviceManager.sessions.refreshRunning()]));
      const running = [...app.serviceManager.sessions.running()].find(other => other.path == session.path);
      await session.changeKernel(running?.kernel ? {id: running.kernel.id} : {name: this.kernelName});
    }
  }

  function attach(app) {
    const contents = app.serviceManager.contents, {get, save} = contents;
    const at = (path, which) => [...open].find(one => [one.context.path, one.saving].includes(path) && which(one));
    contents.get = (path, options) => {
      const loading = options?.type == "notebook" && options.content && at(path, one => one.notebook?.loads());
      const saving = options?.content === false && !options.type && at(path, one => one.saving);
      const usual = () => get.call(contents, saving ? saving.context.path : path, options);
      if (loading) return loading.request(() => loading.notebook.load(), usual);
      return saving ? saving.checkBeforeSave(usual) : usual();
    };
    contents.save = (path, options) => {
      const saving = at(path, one => one.saving && (options?.type == "notebook" || !one.notebook));
      const usual = () => save.call(contents, saving ? saving.context.path : path, options);
      return saving ? saving.request(saving.notebook?.saver(), usual) : usual();
    };
    // File, Shut Down waits for these two, and must not go on to end the next job at this address.
    for (const manager of [app.serviceManager.sessions, app.serviceManager.terminals]) {
      const shutdownAll = manager.shutdownAll.bind(manager);
      manager.shutdownAll = () => nbferry.sameJob().then(shutdownAll);
    }
    for (const factory of ["Notebook", "Editor"]) {
      app.docRegistry.addWidgetExtension(factory, {
        createNew: neverThrows((panel, context) => {
          // Another drive is not this server's, and a document that is shared live saves itself.
          const ours = context.path == context.localPath && !context.model.collaborative;
          if (ours && ![...open].some(one => one.context == context)) open.add(new OpenDocument(app, context, panel));
        }),
      });
    }
  }

  let exposed;
  Object.defineProperty(window, "jupyterapp", {
    get: () => exposed,
    set(app) {
      exposed = app;
      neverThrows(attach)(app);
      neverThrows(() => nbferry.onApp?.(app))();
    },
  });
})(window.nbferry);
