package broker_test

import (
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/expect"
	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

var (
	skipChecks    = settings.Change{"skip-checks": "true"}
	sharedFolder  = notebook.Place{State: notebook.PlaceThere, Shared: true}
	missingFolder = notebook.Place{State: notebook.PlaceMissing, Shared: true, CanCreate: true, Beside: []string{"thesis", "lab1"}}
)

func software(r *model.Rules) {
	for _, module := range []string{"gcc/12", "gcc/13", "cuda/12.2", "SCIP/8"} {
		r.Modules[module] = nil
	}
	r.Modules["fftw/3.3"], r.Modules["fftw/3.4"], r.Modules["hdf5/1.14"] = []string{"gcc/12"}, []string{"gcc/13"}, []string{"gcc/12", "fftw/3.3"}
	r.Packages = map[string]notebook.PackageTrial{
		"pandas": {Found: true}, "tabulate": {Found: true}, "labtools": {Found: true}, "xarray": {Missing: true, IndexOff: true},
		"tabulte": {Missing: true, Nearest: "tabulate"}, "tabulte[all]>=1": {Missing: true, Nearest: "tabulate"},
		"pandas==1.9": {Missing: true, Versions: []string{"1.5", "2.0", "2.2"}}, "os": {Missing: true, BuiltIn: true},
		"cuda": {Missing: true}, "fftw": {Missing: true}, "python==3.12": {Missing: true}, "rare": {Missing: true, IndexOff: true}, "zzz": {Missing: true},
	}
	r.Folders = map[string]notebook.Place{
		"~/thesis": sharedFolder, "~/new": missingFolder, "~/Thesis": missingFolder, "~/lab2": missingFolder,
		"/local/data": {State: notebook.PlaceMissing}, "/tmp": {State: notebook.PlaceThere}, "/home/bob": {State: notebook.PlaceClosed, Shared: true},
	}
}

func TestAllMistakesAreToldAtOnceAndOneChangeMendsThem(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(software)
		mistakes := []string{"module", "pyton/3.12\npandas", "package", "tabulte", "dir", "~/new"}
		p := l.refused(session.ModuleFailed, mistakes...)
		l.Zero(l.site.Count(model.Launch))
		var told []string
		for _, one := range p.All() {
			told = append(told, one.Field+" "+string(one.Code)+": "+one.Offers[0].Label)
		}
		l.Equal([]string{
			"module module-failed: Use python/3.12", "module module-failed: Move pandas to Packages",
			"package package-missing: Use tabulate", "dir folder-missing: Create the folder",
		}, told)
		l.Equal(&p, l.preview(mistakes...).Problem)
		l.Equal(session.Offer{Label: "Fix all", Change: settings.Change{"module": "python/3.12", "package": "tabulate\npandas", "create-dir": "true"}}, *p.FixAll)

		mended := session.StartRequest{Cluster: l.cluster, Request: expect.Changed(l.T, l.request(mistakes...), p.FixAll.Change)}
		preview, err := l.broker.Preview(l.ctx(), mended)
		l.NoError(err)
		l.Equal([]string{"module", "package", "dir"}, preview.Checked)
		l.NoError(errorOf(l.broker.Start(l.ctx(), l.caller(), mended)))

		p = l.refused("refused-size", append(mistakes, "mem", "900G")...)
		l.Equal([]any{4, "Fix 4 of these"}, []any{len(p.Others), p.FixAll.Label})
	})
}

func TestEachMistakeHasItsFixes(t *testing.T) {
	type changes = []settings.Change
	simulate(t, func(l *laptop) {
		l.site.Set(software)
		l.signIn()
		for _, c := range []struct {
			request []string
			code    session.Code
			want    changes
		}{
			{[]string{"module", "Python"}, session.ModuleFailed, changes{{"module": "python"}}},
			{[]string{"module", "pyhton/3.10"}, session.ModuleFailed, changes{{"module": "python/3.11"}}},
			{[]string{"module", "fftw"}, session.ModuleFailed, changes{{"module": "gcc/13\nfftw"}, {"module": "gcc/12\nfftw"}}},
			{[]string{"module", "fftw/3.3 gcc"}, session.ModuleFailed, changes{{"module": "gcc/12\nfftw/3.3"}}},
			{[]string{"module", "gcc/13 cuda fftw/3.3"}, session.ModuleFailed, changes{{"module": "gcc/12\ncuda\nfftw/3.3"}}},
			{[]string{"module", "gcc/12\nHDF5"}, session.ModuleFailed, changes{{"module": "gcc/12\nfftw/3.3\nhdf5"}}},
			{[]string{"module", "gcc/11\nfftw/3.3"}, session.ModuleGone, changes{{"module": "gcc/12\nfftw/3.3"}}},
			{[]string{"module", "scipy/1.11"}, session.ModuleFailed, changes{{"module": "", "package": "scipy==1.11.*"}}},
			{[]string{"module", "labtools"}, session.ModuleFailed, changes{{"module": "", "package": "labtools"}}},
			{[]string{"module", "xarray"}, session.ModuleFailed, changes{{"module": "", "package": "xarray", "download": "true"}}},
			{[]string{"module", "python\nzzz"}, session.ModuleFailed, changes{{"module": "python"}}},
			{[]string{"package", "tabulte[all]>=1"}, session.PackageMissing, changes{{"package": "tabulate[all]>=1"}}},
			{[]string{"package", "pandas==1.9"}, session.PackageMissing, changes{{"package": "pandas==2.0"}}},
			{[]string{"package", "pandas=2.2"}, session.InstallFailed, changes{{"package": "pandas==2.2.*"}}},
			{[]string{"package", "os pandas"}, session.PackageMissing, changes{{"package": "pandas"}}},
			{[]string{"package", "cuda", "module", "python"}, session.PackageMissing, changes{{"package": "", "module": "python\ncuda"}}},
			{[]string{"package", "fftw"}, session.PackageMissing, changes{{"package": "", "module": "gcc/13\nfftw"}}},
			{[]string{"package", "python==3.12", "module", "python/3.11"}, session.PackageMissing, changes{{"package": "", "module": "python/3.12"}}},
			{[]string{"package", "rare"}, session.PackageMissing, changes{{"download": "true"}, {"package": ""}}},
			{[]string{"requirements-text", "pandas\ntabulte # tables"}, session.PackageMissing, nil},
			{[]string{"dir", "~/Thesis"}, session.FolderMissing, changes{{"dir": "~/thesis"}, {"create-dir": "true"}}},
			{[]string{"dir", "~/lab2"}, session.FolderMissing, changes{{"create-dir": "true"}, {"dir": "~/lab1"}}},
			{[]string{"dir", "/home/bob", "create-dir", "true"}, session.FolderMissing, changes{{"dir": ""}}},
			{[]string{"dir", "~/new", "setup", "export OMP_NUM_THREADS=2 # few"}, "", nil},
			{[]string{"dir", "~/new", "setup", "export OMP_NUM_THREADS=2"}, session.FolderMissing, changes{{"create-dir": "true"}}},
			{[]string{"dir", "~/new", "scheduler-arg", "--mail-type=END"}, session.FolderMissing, changes{{"create-dir": "true"}}},
			{[]string{"venv", "~/Thesis"}, session.EnvironmentMissing, changes{{"venv": "~/thesis"}, {"venv": ""}}},
		} {
			p := l.preview(c.request...).Problem
			if c.code == "" {
				l.Nil(p)
				continue
			}
			l.NotNil(p, "%q", c.request)
			l.Equal([]any{c.code, append(c.want, skipChecks), 0}, []any{p.Code, offers(*p), len(p.Others)}, "%q", c.request)
		}
		l.site.Set(func(r *model.Rules) { r.Packages["numpy"] = notebook.PackageTrial{Missing: true, Nearest: "numba"} })
		l.Equal("The cluster cannot get the package numpy.", l.preview("package", "numpy").Problem.Message)
	})
}

func TestWhatTheLoginNodeCannotTellIsNeitherWrongNorChecked(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(software)
		l.signIn()
		for _, request := range [][]string{
			{"dir", "/local/data"}, {"dir", "/tmp"}, {"dir", "$SLURM_TMPDIR"}, {"package", "pandas\nunanswered"},
			{"dir", "~/new", "venv", "~/new", "package", "zzz", "setup", "source ~/prepare.sh"},
			{"dir", "~/new", "venv", "~/new", "package", "zzz", "scheduler-arg", "--dependency=afterok:17"},
			{"dir", "~/new", "scheduler-arg", "-d17"}, {"dir", "~/new", "scheduler-arg", "--begin=22:00"},
			{"package", "zzz", "scheduler-arg", "--export=ALL,PIP_INDEX_URL=http://mirror"},
			{"venv", "~/new", "scheduler-arg", "--container-image=ubuntu"},
			{"requirements", "cluster:made-later.txt", "scheduler-arg", "--dependency=afterok:17"},
			{"package", "zzz", "setup", "export PIP_INDEX_URL=http://mirror"},
			{"package", "zzz", "venv", "~/new", "container", "image.sif"},
			{"package", "zzz", "requirements-text", "--extra-index-url http://mirror"},
			{"package", "zzz", "requirements", "$SLURM_TMPDIR/needs.txt"},
			{"package", "zzz\n./src/zzz"}, {"package", "zzz; sys_platform == 'win32'"}, {"package", "zzz @ git+https://host/zzz"},
			{"module", "zzz", "package", "zzz", "dir", "~/new", "skip-checks", "true"},
		} {
			preview := l.preview(request...)
			l.True(preview.Problem == nil && len(preview.Checked) == 0 && !preview.Checking, "%q gives %+v", request, preview)
		}
		l.site.Set(func(r *model.Rules) { r.Modules = nil })
		l.Nil(l.preview("module", "only-on-nodes").Problem, "this login node shows no modules")
	})
}

func TestTypingAsksOnlyAboutWhatHasChanged(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(software)
		l.signIn()
		l.preview("package", "pandas")
		l.preview("package", "pandas tabulate")
		l.Equal([]string{"package"}, l.preview("package", "pandas tabulate", "time", "2h").Checked)
		l.start("package", "tabulate")
		l.Equal([]int{2, 2}, []int{l.site.Count(model.Try), l.site.Count(model.Package)})

		l.NotNil(l.preview("dir", "~/new").Problem)
		l.NotNil(l.preview("dir", "~/lab2").Problem)
		l.site.Set(func(r *model.Rules) { r.Folders["~/new"], r.Folders["~/lab2"] = sharedFolder, sharedFolder })
		l.start("dir", "~/new")
		time.Sleep(time.Minute)
		l.Nil(l.preview("dir", "~/lab2").Problem)
	})
}

func TestWhatHasPassedIsNotCheckedAgainUntilItFails(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(software)
		l.stop(l.start("dir", "~/thesis").Session.ID)
		l.stop(l.start("module", "only-on-nodes", "skip-checks", "true").Session.ID)
		l.restart()
		l.stop(l.start("module", "only-on-nodes").Session.ID)
		s := l.start("dir", "~/thesis", "mem", "2G").Session
		l.Equal(1, l.site.Count(model.Try))

		l.problem(errorOf(l.renew(s.ID, true, "package", "zzz")), session.PackageMissing)
		l.wantJobs(s.JobID)
		l.stop(s.ID)

		l.site.Set(func(r *model.Rules) {
			r.Folders["~/thesis"], r.Failure = missingFolder, &model.Failure{Exit: notebook.ExitFolder, Subject: "~/thesis"}
		})
		launches := l.site.Count(model.Launch)
		l.refused(session.FolderMissing, "dir", "~/thesis")
		l.refused(session.FolderMissing, "dir", "~/thesis")
		l.Equal(launches+1, l.site.Count(model.Launch))

		// What could not be checked for its argument's sake has not passed without that.
		l.site.Set(func(r *model.Rules) { r.Failure = nil })
		l.stop(l.start("dir", "~/new", "scheduler-arg", "--dependency=afterok:17").Session.ID)
		l.refused(session.FolderMissing, "dir", "~/new")
	})
}

func TestASlowCheckHoldsUpNeitherTheEstimateNorASecondStart(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(software)
		l.site.Set(func(r *model.Rules) { r.Delays[model.Try] = 10 * time.Second })
		l.signIn()
		began := time.Now()
		preview := l.preview("package", "tabulte")
		l.True(preview.Checking && preview.Status != "" && time.Since(began) < 5*time.Second, "%+v", preview)
		for preview.Checking {
			preview = l.preview("package", "tabulte")
		}
		l.problem(preview.Problem, session.PackageMissing)
		l.Equal(1, l.site.Count(model.Try))

		l.site.Set(func(r *model.Rules) { r.Delays[model.Try] = time.Hour })
		started := inBackground(func() error { return errorOf(l.try("package", "rare")) })
		time.Sleep(5 * time.Second)
		l.Contains(l.snapshot().Sessions[0].Status, "Checking the software")
		l.NoError(started())
		for _, limit := range []time.Duration{25 * time.Second, 2 * time.Second} {
			began = time.Now()
			s := l.queued("package", "zzz")
			l.Less(time.Since(began), limit)
			l.stop(s.ID)
		}
	})
}

func TestOneSlowQuestionLosesNoOtherFinding(t *testing.T) {
	for _, slow := range []model.Call{model.Disk, model.Modules} {
		t.Run(string(slow), func(t *testing.T) {
			simulate(t, func(l *laptop) {
				l.site.Set(software)
				l.site.Set(func(r *model.Rules) { r.Delays[slow] = time.Hour })
				l.Len(l.refused(session.PackageMissing, "package", "tabulte", "dir", "~/new").Others, 1)
			})
		})
	}
}

func TestAFullDiskIsAFindingAndANearlyFullOneACaution(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(software)
		l.site.Set(func(r *model.Rules) { r.Disk.Quota = "In block grace period on /home" })
		l.signIn()
		preview := l.preview()
		l.Nil(preview.Problem)
		l.problem(preview.Caution, session.ClusterDiskLow)
		l.site.Set(func(r *model.Rules) { r.Errors[model.Launch] = &notebook.FolderError{Detail: "Disk quota exceeded"} })
		l.Equal(session.ClusterDisk, l.refused(session.PackageMissing, "package", "zzz").Others[0].Code)
	})
}
