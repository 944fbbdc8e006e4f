package notebook_test

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"nbferry/testdata/testbed"
)

// inKeeper runs Python beside the job's modules, with an empty folder as here. A failed assert fails the test.
func inKeeper(t *testing.T, program string) {
	t.Helper()
	t.Parallel()
	if testing.Short() {
		t.Skip("needs Python")
	}
	python := exec.CommandContext(t.Context(), testbed.Software("jupyter36")+"/bin/python3", "-B", "-c",
		fmt.Sprintf("import os, random, status\nhere = status.JOB = %q\nrandom.seed(%d)\n%s", t.TempDir(), testbed.Seed(), program))
	python.Dir, python.Env = "internal/job", append(os.Environ(), "PYTHONPATH=core:python:jupyter")
	if output, err := python.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestARunIsTheSameHoweverItsTextIsCutAndAFollowerHasAllOfIt(t *testing.T) {
	inKeeper(t, `
import json, keep_run
keep_run.MOST_WEIGHT, keep_run.HEAD_WEIGHT, keep_run.TAIL_WEIGHT = 30000, 8000, 6000

def terminal(text):
    done, line, at = "", [], 0
    for letter in text:
        if letter == "\n": done, line, at = done + "".join(line) + letter, [], 0
        elif letter == "\r": at = 0
        elif letter != "\b": line[at:at + 1], at = [letter], at + 1
        elif at: line[at - 1:at + 1], at = [], at - 1
    return done + "".join(line)

for _ in range(300):
    pieces = ["".join(random.choices("ab\n\r\b", [4, 4, 1, 1, 1], k=random.randrange(8))) for _ in range(10)]
    stream = keep_run.Stream("stdout")
    for piece in pieces: stream.write(piece)
    assert stream.text() == terminal("".join(pieces)), pieces

shrunk = 0
for _ in range(60):
    run, shown, since = keep_run.Run("id", ""), [], 0
    for step in range(150):
        kind = random.choices(["stream", "display_data", "clear_output", "update"], [60, 6, 1, 3])[0]
        content = {"name": random.choices(["stdout", "stderr"], [9, 1])[0], "text": "%d\n\r" % step * random.randrange(9) + "x",
            "data": {"text/plain": str(step)}, "transient": {"display_id": "d"}, "wait": step % 2}
        if kind == "stream" and run.gap: run.receive_unread(json.dumps(content).encode())
        else: run.update("d", content, 50) if kind == "update" else run.receive(kind, content, 50)
        assert run.weight == sum(output.weight for output in run.outputs) <= keep_run.MOST_WEIGHT
        if random.random() < 0.2:
            changes, since = run.changes(since), keep_run.next_change()
            shown = [dict(shown[i], text=shown[i]["text"][:shown[i]["text"].rfind("\n") + 1] + change) if isinstance(change, str)
                else change or shown[i] for i, change in enumerate(changes)]
            assert shown == run.put({})["outputs"]
    shrunk += bool(run.gap)
assert shrunk > 10, shrunk
`)
}

func TestOutputThatAWidgetHasTakenIsNotPutUnderTheCell(t *testing.T) {
	inKeeper(t, `
import json, keep_kernels, keep_run
kernel, run = keep_kernels.Kernel("kernel", False), keep_run.Run("request", "")
kernel.runs["request"] = run
def say(kind, **content):
    kernel.receive([b"<IDS|MSG>", b""] + [json.dumps(part).encode() for part in ({"msg_type": kind}, {"msg_id": "request"}, {}, content)])
for text, capturing in (("a", "request"), ("in the widget", ""), ("b", "")):
    say("stream", name="stdout", text=text)
    say("comm_msg", comm_id="out", data={"method": "update", "state": {"msg_id": capturing}})
assert [output["text"] for output in run.put({})["outputs"]] == ["ab"]
assert not run.done
kernel.end()
assert run.done
`)
}

func TestAWriteThatFindsNoRoomLeavesTheFileAndOneThatDoesKeepsItsLinksAndMode(t *testing.T) {
	inKeeper(t, `
import resource, signal, keep_files
os.chdir(here)
for name in "plain", "linked", "target":
    open(name, "w").write("old")
    os.chmod(name, 0o640)
os.link("linked", "twin")
os.symlink("target", "pointer")
before = sorted(os.listdir("."))
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
for name, seen_in in ("plain", "plain"), ("linked", "twin"), ("pointer", "target"):
    try:
        keep_files.write(name, b"x" * 200)
        assert False, name
    except OSError:
        assert open(seen_in).read() == "old", name
    for text in "longer than it was", "s":
        keep_files.write(name, text.encode())
        assert open(seen_in).read() == text and os.stat(seen_in).st_mode & 0o777 == 0o640, name
assert sorted(os.listdir(".")) == before and os.path.islink("pointer")
`)
}

func TestAKeptFileNeverReplacesOneOfTheUsers(t *testing.T) {
	inKeeper(t, `
import keep_files, keep_run
os.chdir(here)
open("a.kept.ipynb", "w").write("theirs")
kept, run = keep_files.KeptFile(), keep_run.Run("id", "code")
def keep(text):
    run.receive("stream", {"name": "stdout", "text": text}, 0)
    kept.runs["id"] = run
    assert kept.write(here + "/a.ipynb", [])
keep("one")
open("a.kept-2.ipynb", "a").write(" edited")
keep("two")
assert "onetwo" in open("a.kept-3.ipynb").read() and "a.kept-3.ipynb" in open("notes").read()
# The run has found its cell after all.
kept.runs.clear()
assert kept.write(here + "/a.ipynb", [])
assert sorted(os.listdir(".")) == ["a.kept-2.ipynb", "a.kept.ipynb", "notes"] and "a.kept-3" not in open("notes").read()
assert open("a.kept.ipynb").read() == "theirs" and open("a.kept-2.ipynb").read().endswith("edited")
`)
}
