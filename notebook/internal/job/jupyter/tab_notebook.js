// Loads and saves a notebook of JupyterLab 4 or Notebook 7 through the job's keeper, which has the output.
"use strict";
window.nbferry.Notebook = class {
  constructor(app, panel, owner) {
    this.app = app;
    this.context = panel.context;
    this.owner = owner;
    this.outputs = new nbferry.Outputs(panel, this);
    // base is the state of the file that the page's cells came from, as the keeper names it.
    this.base = null;
    // Lab reads the notebook when it opens it and when it is reverted. Any other reader is left to Jupyter.
    this.reverts = 1;
    const revert = this.context.revert.bind(this.context);
    this.context.revert = () => (this.reverts++, revert());
    this.context.pathChanged.connect(() => this.outputs.follow());
  }

  dispose() {
    this.outputs.dispose();
  }

  loads() {
    return this.reverts > 0;
  }

  // Resolves to nothing where this Jupyter has no keeper, or the file is not there.
  async ask(init, query = "") {
    const {token, baseUrl} = this.app.serviceManager.serverSettings;
    const path = this.context.path.split("/").map(encodeURIComponent).join("/");
    // Once the link has a new token, the page is signed in only by its cookie.
    const headers = {Authorization: `token ${token}`, "X-XSRFToken": document.cookie.match(/\b_xsrf=([^;]*)/)?.[1] ?? ""};
    const response = await fetch(`${baseUrl}nbferry/notebook/${path}${query}`, {...init, cache: "no-store", headers});
    if (response.status == 404) return null;
    if (response.ok) return response.json();
    const {message} = await response.json().catch(() => ({message: response.statusText}));
    throw Object.assign(new Error(message), {response});
  }

  async load() {
    let model = this.fetched;
    this.fetched = null;
    try {
      model ??= await this.ask();
    } catch (error) {
      if (error.response) this.reverts = 0;
      throw error;
    }
    this.reverts = 0;
    this.base = this.seen = model?.nbferry.version ?? null;
    if (!model) return null;
    this.savedHash = null;
    this.owner.declined = false;
    // Lab fills the cells in as soon as it has this.
    const fromJSON = this.context.model.fromJSON;
    this.context.model.fromJSON = content => {
      this.context.model.fromJSON = fromJSON;
      this.context.model.fromJSON(content);
      this.saved = this.edits();
      this.outputs.loaded(model.nbferry, this.sources());
    };
    return {...model, hash: nbferry.unique()};
  }

  // Lab asks whether to overwrite if the file's hash, or before 4.1 its time, is not the one that it knows.
  async check() {
    const model = this.base && await this.ask({}, `?base=${encodeURIComponent(JSON.stringify(this.base))}`);
    if (!model) return null;
    this.seen = model.nbferry.version;
    const known = this.context.contentsModel, hash = this.savedHash ?? known.hash;
    this.savedHash = null;
    return model.nbferry.unchanged ? {...model, hash, last_modified: known.last_modified} : {...model, hash: nbferry.unique()};
  }

  // All but the output, and what Lab notes beside that.
  edits() {
    const model = this.context.model.sharedModel;
    const own = ({trusted, execution, ...rest}) => rest;
    const cells = model.cells.map(cell => [cell.id, cell.cell_type, cell.getSource(), own(cell.getMetadata()), cell.getAttachments?.()]);
    // A kernel that starts fills these in, and a notebook that is only read must stay as it is.
    const {language_info, kernelspec, ...metadata} = model.getMetadata();
    return JSON.stringify([metadata, kernelspec?.name || "python3", cells]);
  }

  sources() {
    return new Map(this.context.model.sharedModel.cells.map(cell => [cell.id, cell.getSource().trim()]));
  }

  // Is undefined where only Lab's dirty flag can tell.
  edited() {
    if (!this.base) return undefined;
    const edited = this.saved != this.edits() || this.outputs.needSave();
    // Output alone is no reason to ask the user about unsaved changes.
    if (!edited && nbferry.connected) this.context.model.dirty = false;
    return edited;
  }

  // Returns the request of one save, which is the same however often it has to be sent.
  saver() {
    if (!this.base) return null;
    const whole = this.context.model.toJSON(), edits = this.edits(), sources = this.sources();
    const {claims, omitted, sent} = this.outputs.claims();
    const light = {...whole, cells: whole.cells.map(cell => omitted.has(cell.id) ? {...cell, outputs: undefined} : cell)};
    const put = content => this.ask({method: "PUT", body: JSON.stringify({content, claims, base: this.base, seen: this.seen})});
    return async () => {
      let model = await put(light);
      if (model?.again == "whole") model = await put(whole);
      if (model?.again) throw {again: true};
      if (!model) return this.base = null;
      this.base = this.seen = model.nbferry.version;
      this.saved = edits;
      this.savedHash = nbferry.unique();
      sent(sources);
      this.app.serviceManager.contents.fileChanged.emit({type: "save", oldValue: null, newValue: model});
      return {...model, hash: this.savedHash};
    };
  }

  // Takes the path and version of the file, which come with each "news" message.
  onNews({path, version}) {
    if (path != this.context.path) {
      const model = {...this.context.contentsModel, path, name: path.split("/").pop()};
      this.app.serviceManager.contents.fileChanged.emit({type: "rename", oldValue: {path: this.context.path}, newValue: model});
    }
    if (this.canReload(version) && !this.fetching) this.reload();
  }

  // Holds where another tab has saved its edits, and this one has none.
  canReload({inputs, document, foreign_writes}) {
    const sameFile = document != this.base.document || foreign_writes == this.base.foreign_writes;
    return inputs && inputs != this.base.inputs && sameFile && !this.owner.saving && !this.loads() && !this.edited();
  }

  // The file is fetched first, so that nothing can be typed between the last check and the revert.
  async reload() {
    const base = this.base;
    this.fetching = true;
    const model = await this.ask().catch(() => null);
    this.fetching = false;
    if (!model || base != this.base || !this.canReload(model.nbferry.version)) return;
    this.fetched = model;
    await this.context.revert();
  }
};
