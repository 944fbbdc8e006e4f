package packages

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

const (
	openCommand = `Software\Classes\nbferry.profile\shell\open\command:`
	pathValue   = "Environment:Path"
	loginValue  = currentVersion + `\Run:nbferry`
	settings    = windowsHome + `\AppData\Roaming\nbferry\config.toml`
	classFile   = "version = 1\n"
)

// contents has the checksum of each file below a folder of Windows's, and an empty text for each folder.
func (p *pc) contents(folder string) map[string]string {
	p.t.Helper()
	sums := map[string]string{}
	must(p.t, fs.WalkDir(os.DirFS(p.file(folder)), ".", func(path string, entry fs.DirEntry, err error) error {
		if sums[path] = ""; err == nil && !entry.IsDir() {
			sums[path] = fmt.Sprintf("%x", sha256.Sum256([]byte(read(p.t, p.file(folder), path))))
		}
		return err
	}))
	return sums
}

// age makes what is installed an earlier release: its programs differ, and it has a file that this one has not.
func (p *pc) age() {
	p.t.Helper()
	for path, more := range map[string]string{commandLine: "old", window: "old", installed + `\installed-files.txt`: "dropped/page.md\n"} {
		p.write(path, read(p.t, p.file(path))+more)
	}
	p.write(installed+`\dropped\page.md`, "old")
}

// startNotebook returns the job, and the address of its Jupyter's status.
func (p *pc) startNotebook() (user *testbed.User, status string) {
	p.t.Helper()
	site := testbed.Cluster(p.t)
	user = site.NewUser(p.t, testbed.UserOptions{})
	const key = windowsHome + `\key`
	p.write(key, read(p.t, user.KeyFile))
	p.run(commandLine, "cluster", "add", "uni", user.Name+"@"+site.Addr(), "--identity", key, "--host-key", site.Fingerprint)
	p.run(commandLine, "profile", "save", "thèse", "--module", "notebook/6")
	said := p.run(commandLine, "start", "thèse", "--no-browser", "--json")
	var started struct{ URL string }
	must(p.t, json.Unmarshal([]byte(said), &started))
	base, token, found := strings.Cut(started.URL, "?token=")
	require.True(p.t, found, said)
	return user, base[:strings.LastIndex(base, "/")] + "/api/status?token=" + token
}

func (p *pc) brokersStarted() int {
	return strings.Count(read(p.t, p.file(windowsHome+`\AppData\Local\nbferry\nbferry.log`)), "broker started")
}

func TestWindowsInstallerAddsAllThatTheUninstallerRemoves(t *testing.T) {
	p := newPC(t, english)
	path := `%USERPROFILE%\bin;` + strings.Repeat(`C:\Program Files\한글 tools\bin;`, 150) + `%JAVA_HOME%\bin`
	p.set("Environment", "Path", "REG_EXPAND_SZ", path)
	before := p.registry()

	p.run(p.setup, "/S")
	after := p.registry()
	require.Equal(t, "expand "+path+";"+installed, after[pathValue])
	require.Equal(t, product.Name+" "+product.Version, after[appsEntry+":DisplayName"]+" "+after[appsEntry+":DisplayVersion"])
	require.Equal(t, `"`+uninstaller+`"`, after[appsEntry+":UninstallString"])
	require.Equal(t, "nbferry.profile", after[`Software\Classes\.nbferry:`])
	require.Equal(t, `"`+window+`" -- "%1"`, after[openCommand])
	require.False(t, p.runs("nbferry"), "a silent installer opens nothing")
	hasEveryNotice(t, read(t, p.file(installed), "THIRD-PARTY-NOTICES.txt"), p.file(commandLine), p.file(window), p.file(uninstaller))

	p.run(p.setup, "/S")
	require.Equal(t, after, p.registry(), "a second run")
	p.logIn()
	require.NotContains(t, read(t, p.dir, "system.reg"), `Programs\\nbferry`, "what is the machine's takes an administrator")
	p.run(commandLine, "cluster", "add", "uni", "zoe@localhost")

	p.run("start", startMenu)
	p.screen.Window(product.Name)
	p.run(commandLine, "quit")
	testbed.Eventually(t, "the window to close", func() bool { return !p.runs("nbferry-desktop") })
	p.write(windowsHome+`\cours d'été.nbferry`, classFile)
	// Wine's own double click looks only at the machine's file types, where Windows looks at the user's first.
	p.start(p.probe, "run", strings.Replace(after[openCommand], "%1", windowsHome+`\cours d'été.nbferry`, 1))
	p.screen.Window(product.Name)
	require.Equal(t, after, p.registry(), "the window registers the same file type")

	p.set(currentVersion+`\Run`, "nbferry", "REG_SZ", `"`+window+`" --hidden`)
	p.write(installed+`\docs\my notes.txt`, "mine")
	// This one has a home of its own, so it does not hear that nbferry is to quit.
	p.env = append(p.env, `NBFERRY_HOME=C:\other`)
	staying := p.start(commandLine, "broker")
	p.env = append(p.env, "NBFERRY_HOME=")
	testbed.Eventually(t, "the other broker", func() bool { return exists(p.file(`C:\other\state\nbferry.log`)) })
	p.uninstall()
	require.False(t, p.runs("nbferry-desktop") || staying.ended())
	require.False(t, exists(p.file(startMenu)))
	require.Equal(t, []string{".", "docs", "docs/my notes.txt"}, slices.Sorted(maps.Keys(p.contents(installed))))
	p.logIn()
	require.Equal(t, before, p.registry())
	require.Len(t, p.contents(programs), 4)
	holds(t, read(t, p.file(settings)), "localhost")
}

func TestWindowsUpgradeLeavesANotebookConnectedAndUninstallingLeavesItsJob(t *testing.T) {
	p := newPC(t, english)
	p.run(p.setup, "/S")
	fresh := p.contents(programs)
	p.age()
	user, status := p.startNotebook()
	job := user.Jobs(t)[0].ID
	open, following := p.start(window), p.start(commandLine, "logs", job, "--follow")
	p.screen.Window(product.Name)
	following.await("Jupyter")

	for range 2 {
		p.run(p.setup, "/S")
	}
	for name, sum := range p.contents(installed) {
		require.Equal(t, fresh[filepath.Join("nbferry", name)], sum, name)
	}
	require.False(t, exists(p.file(installed+`\dropped`)))
	require.Equal(t, "200", p.run(p.probe, "get", status))
	holds(t, p.run(commandLine, "list", "--json"), `"state":"ready"`)

	setup := p.start(p.setup)
	p.click("Install")
	holds(t, p.see("upgraded-en", "is still running"), "[Restart nbferry now]")
	p.click("Finish")
	require.Zero(t, setup.exitCode())
	require.False(t, open.ended() || following.ended())
	require.Equal(t, 1, p.brokersStarted())

	setup = p.start(p.setup)
	p.click("Install")
	p.click("Restart nbferry now")
	p.see("restart-en", "[x Restart nbferry now]")
	p.click("Finish")
	require.Zero(t, setup.exitCode())
	open.exitCode()
	p.screen.Window(product.Name)
	testbed.Eventually(t, "the same link", func() bool {
		page := p.start(p.probe, "get", status)
		return page.exitCode() == 0 && page.output() == "200"
	})
	require.Equal(t, 2, p.brokersStarted())

	p.run(uninstaller)
	p.click("Uninstall")
	holds(t, p.see("jobs-en", "go on using your allocation"), "\n• thèse, uni, job "+job+"\n")
	p.click("No")
	p.awaitUninstaller()
	require.Equal(t, "200", p.run(p.probe, "get", status))

	require.Equal(t, fresh, p.contents(programs), "what the upgrades replaced went with the restart")

	// After a login nothing runs, and the job is known only from the store.
	p.env = append(p.env, "NBFERRY_TEST_WINDOWS_LOCALE="+french)
	p.logIn()
	p.run(uninstaller)
	p.click("Désinstaller")
	holds(t, p.see("jobs-fr", "consomment votre allocation"), "\n• thèse, uni, tâche "+job+"\n")
	p.run(commandLine, "open", job, "--no-browser")
	p.click("Oui")
	p.click("Fermer")
	p.awaitUninstaller()
	require.False(t, p.runs("nbferry"))
	require.Len(t, p.contents(programs), 1)
	jobs := user.Jobs(t)
	require.Len(t, jobs, 1)
	require.Equal(t, job+" RUNNING", jobs[0].ID+" "+jobs[0].State)
}

func TestWindowsUpgradeThatFailsLeavesAWorkingCopy(t *testing.T) {
	p := newPC(t, english)
	p.run(p.setup, "/S")
	p.age()
	files, values := p.contents(programs), p.registry()
	// This is among the last to be replaced.
	scanner := p.start(p.probe, "hold", window)
	scanner.await("holding")
	require.Equal(t, 2, p.start(p.setup, "/S").exitCode())
	require.Equal(t, files, p.contents(programs))

	setup := p.start(p.setup)
	p.click("Install")
	holds(t, p.see("failed-en", "could not be installed"), "nbferry-desktop.exe")
	p.click("OK")
	require.Equal(t, 2, setup.exitCode())
	// This is how a script waits for an uninstaller of NSIS.
	const uninstallInPlace = `"` + uninstaller + `" /S _?=` + installed
	require.Equal(t, 2, p.start(p.probe, "run", uninstallInPlace).exitCode())
	require.Equal(t, files, p.contents(programs))
	require.Equal(t, values, p.registry())
	require.Equal(t, product.Name+" "+product.Version+" windows/amd64", p.run("cmd", "/c", "nbferry", "--version"), "by its name alone")

	must(t, scanner.stdin.Close())
	scanner.exitCode()
	p.run(p.setup, "/S")
	require.False(t, exists(p.file(installed+`\dropped`)))
	p.run(p.probe, "run", uninstallInPlace)
	require.Equal(t, []string{".", "uninstall.exe"}, slices.Sorted(maps.Keys(p.contents(installed))))
	require.NotContains(t, p.registry(), appsEntry)
	left, _ := filepath.Glob(p.file(windowsHome + `\AppData\Local\Temp\ns*`))
	require.Empty(t, left)
}

func TestWindowsUninstallerLeavesACopyFromTheZipFileAlone(t *testing.T) {
	p := newPC(t, english)
	const other = windowsHome + `\Downloads\nbferry`
	must(t, os.CopyFS(p.file(other), windowsZip(t)))
	p.set(currentVersion+`\Run`, "nbferry", "REG_SZ", `"`+other+`\nbferry-desktop.exe" --hidden`)
	p.run(p.setup, "/S")
	require.Equal(t, `"`+window+`" --hidden`, p.registry()[loginValue], "Start at login moves to the installed copy")

	open := p.start(other + `\nbferry-desktop.exe`)
	p.screen.Window(product.Name)
	p.set(currentVersion+`\Run`, "nbferry", "REG_SZ", `"`+other+`\nbferry-desktop.exe" --hidden`)
	testbed.Eventually(t, "the file type", func() bool { return strings.Contains(p.registry()[openCommand], other) })
	p.uninstall()
	values := p.registry()
	holds(t, values[openCommand], other)
	holds(t, values[loginValue], other)
	require.NotContains(t, values, pathValue)
	require.False(t, open.ended() || exists(p.file(installed)))
}

func TestWindowsInstallerTakesAnotherFolderAndTellsWhatItCouldNotAdd(t *testing.T) {
	p := newPC(t, english)
	const folder = `C:\R&D; 한글 $0\nbferry`
	p.set("Environment", "Path", "REG_MULTI_SZ", `C:\a\0C:\b`)
	before := p.registry()
	require.Equal(t, 3, p.start(p.probe, "run", `Z:`+p.setup+` /S /D=`+folder).exitCode())

	setup := p.start(p.setup)
	p.click("Install")
	holds(t, p.see("warning-en", "did not take all"), "PATH")
	p.click("OK")
	require.Equal(t, 2, p.start(p.setup, "/S").exitCode(), "a second installer at once")
	p.click("Open nbferry")
	p.click("Finish")
	require.Equal(t, 3, setup.exitCode())
	require.False(t, exists(p.file(installed)), "an upgrade goes where the first installation did")
	holds(t, p.run(folder+`\nbferry.exe`, "--version"), product.Version)

	p.uninstall()
	require.False(t, exists(p.file(folder)))
	require.Equal(t, before, p.registry())
}

func TestWindowsInstallerSpeaksTheSystemsLanguage(t *testing.T) {
	for _, words := range []struct{ code, locale, welcome, install, open, finish, restart, confirm, uninstall, gone string }{
		{"en", korean, "needs no administrator", "Install", "Open nbferry", "Finish", "Restart nbferry now", "will be closed", "Uninstall", "is uninstalled"},
		{"fr", french, "sans droits d'administrateur", "Installer", "Ouvrir nbferry", "Fermer", "Relancer nbferry maintenant", "va être fermé", "Désinstaller", "est désinstallé"},
	} {
		t.Run(words.code, func(t *testing.T) {
			p := newPC(t, words.locale)
			for page, choice := range []string{words.open, words.restart} {
				setup := p.start(p.setup)
				p.see("welcome-"+words.code, words.welcome)
				p.click(words.install)
				if p.see(fmt.Sprintf("finish%d-%s", page, words.code), choice+"]"); choice == words.restart {
					p.click(choice)
				}
				p.click(words.finish)
				require.Zero(t, setup.exitCode())
				p.screen.Window(product.Name)
				testbed.Eventually(t, "the window's broker", func() bool {
					return exists(p.file(windowsHome+`\AppData\Local\nbferry\nbferry.log`)) && p.brokersStarted() == page+1
				})
			}
			p.run(uninstaller)
			p.see("uninstall-"+words.code, words.confirm)
			p.click(words.uninstall)
			p.see("uninstalled-"+words.code, words.gone)
			p.click(words.finish)
			p.awaitUninstaller()
			require.False(t, p.runs("nbferry") || exists(p.file(installed)))
		})
	}
}

func TestWindowsConsolesAreNoticed(t *testing.T) {
	p := newPC(t, english)
	p.run("start", "cmd")
	testbed.Eventually(t, "the console", p.showedAConsole)
	p.watcher = nil
}
