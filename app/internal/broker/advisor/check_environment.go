package advisor

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// WithEnvironment returns r with what its environment file asks for today, if that file is on the cluster.
func WithEnvironment(ctx context.Context, conn *cluster.Conn, r notebook.Request) (notebook.Request, error) {
	read, err := profileio.WithClusterEnvironment(r, func(name string) ([]byte, error) { return readFile(ctx, conn, r, name) })
	if err != nil && (conn.Lost() || ctx.Err() != nil) {
		return r, err
	}
	return read, session.UnreadEnvironment(r, err)
}

// readFiles reads a request's files on the cluster, and refuses what is sure to fail. The bytes are its requirements file's.
func (a *Advisor) readFiles(ctx context.Context, conn *cluster.Conn, r notebook.Request) (notebook.Request, []byte, error) {
	r, err := WithEnvironment(ctx, conn, r)
	if err != nil {
		return r, nil, err
	}
	if objection := session.CondaObjection(a.cluster.Settings(), r); objection != nil {
		return r, nil, objection
	}
	file, err := checkRequirements(ctx, conn, r)
	return r, file, err
}

var condaModule = regexp.MustCompile(`(?i)^(miniforge|mambaforge|micromamba|mamba|miniconda|conda|anaconda)\d?(/|$)`)

// checkFile takes the trial of a request that has an environment file, with the modules of tried.
func (c *check) checkFile(ctx context.Context, tried notebook.Request, trial notebook.Trial) {
	file := tried.FromFile
	if !trial.Loaded || file.Path == "" {
		return
	}
	if file.Conda != "" && trial.LacksConda {
		var remedies []remedy
		modules := c.listModules(ctx, notebook.ModuleNames(tried)).Visible
		if at := slices.IndexFunc(modules, condaModule.MatchString); at >= 0 {
			name, _, _ := strings.Cut(modules[at], "/")
			remedies = append(remedies, remedy{label: "load-first", subject: name, edit: func(r *notebook.Request) {
				r.Modules = appended(notebook.ModuleNames(*r), name)
			}})
		}
		c.add(session.CondaMissing.About(file.Name(), ""), "environment",
			append(remedies, remedy{label: "pip", edit: func(r *notebook.Request) { r.NoConda = true }})...)
	}
	if allowed := file.Pythons(); allowed != nil && trial.Python != "" && !slices.Contains(allowed, trial.Python) {
		c.caution = session.NewProblem(session.PythonUnfit, i18n.Args{"Subject": file.Name(), "Name": file.Python, "Title": trial.Python}, "")
		c.caution.Field = "module"
		c.offerPython(ctx, tried, allowed)
	}
}

var pythonModule = regexp.MustCompile(`(?i)^python3?(?:/(3\.\d+)|$)`)

// offerPython offers the oldest Python that will do, which most packages have been built for.
func (c *check) offerPython(ctx context.Context, tried notebook.Request, allowed []string) {
	others := slices.DeleteFunc(notebook.ModuleNames(tried), pythonModule.MatchString)
	modules := c.listModules(ctx, others).Visible
	for _, version := range allowed {
		for _, module := range slices.Backward(modules) {
			if m := pythonModule.FindStringSubmatch(module); m != nil && m[1] == version {
				c.caution = c.caution.Offer("use", module, c.change(func(r *notebook.Request) {
					if old := slices.IndexFunc(notebook.ModuleNames(*r), pythonModule.MatchString); old >= 0 {
						r.Modules = replaced(notebook.ModuleNames(*r), notebook.ModuleNames(*r)[old], module)
					} else {
						r.Modules = appended(r.Modules, module)
					}
				}))
				return
			}
		}
	}
}
