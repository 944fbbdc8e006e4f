package notebook

import (
	"context"
	"encoding/json"
	"path"
	"strconv"
	"strings"
	"time"

	"nbferry/notebook/internal/remote"
	"nbferry/notebook/scheduler"
)

// A Folder is what a session's folder says at one moment.
type Folder struct {
	Token  string
	Closed bool
	Jobs   map[int]Report
}

// A Report is what one job's folder says. What the job printed is redacted.
type Report struct {
	// Launched is set once the job was handed to its submit command, Age ago.
	Launched bool
	Age      time.Duration
	// Interactive is set where that command lives as long as the job does.
	Interactive bool
	// SubmitDone is set once it has ended. SubmitKilled means that the login node signalled it.
	SubmitDone, SubmitKilled bool
	// StopCause is what Stop was given, on whichever computer.
	StopCause string
	// Status is nil until the job runs.
	Status *Status
	// Notes are what the job has to tell besides.
	Notes []Note
	// Disk is empty while Jupyter's folder has room.
	Disk Disk
	// Usage is nil until the job has measured itself.
	Usage *Usage

	// The rest comes only from a full look.
	Full       bool
	Submission scheduler.Submission
	// SubmitLog and Output are the last lines of each.
	SubmitLog, Output string
	// Ending is what the scheduler's words in them say.
	Ending scheduler.Ending
	// Request is that of a job after the first, as it was submitted. It is nil where the folder has none.
	Request *Request
	// HostKeys are the node's SSH keys, as lines of an authorized_keys file.
	HostKeys []string
	// Server is set once Jupyter answers on its node.
	Server *Server
}

// Look reads the folders of many sessions in one round trip. A session maps to
// true for a full look, which costs the login node a few processes.
func (s Site) Look(ctx context.Context, sessions map[string]bool) (map[string]Folder, error) {
	return s.LookOnceUp(ctx, sessions, nil, 0)
}

// LookOnceUp is Look, put off on the cluster until one of these jobs is done with StepJupyter. The news
// then needs no question of its own. It holds the shell for about limit at most, which must be short.
func (s Site) LookOnceUp(ctx context.Context, sessions map[string]bool, starting []Job, limit time.Duration) (map[string]Folder, error) {
	script := remote.New()
	script.Gathered = true
	if len(starting) > 0 {
		args := []string{strconv.FormatInt(limit.Milliseconds(), 10)}
		for _, j := range starting {
			args = append(args, path.Join(j.args()...))
		}
		script.Call("await", args...)
	}
	for id, full := range sessions {
		script.Call("look", id, map[bool]string{false: "brief", true: "full"}[full])
	}
	parts, err := s.run(ctx, script)
	if err != nil {
		return nil, err
	}
	return s.readFolders(parts, sessions), nil
}

func (s Site) readFolders(parts []remote.Part, full map[string]bool) map[string]Folder {
	folders := map[string]Folder{}
	for _, session := range groups(parts, "session") {
		id, clock, _ := strings.Cut(session[0].Text, " ")
		now, own := unixTime(clock), files(session)
		folder := Folder{Token: strings.TrimSpace(own["token"]), Closed: own["closed"] != "", Jobs: map[int]Report{}}
		for _, job := range groups(session, "job") {
			if number, err := strconv.Atoi(job[0].Text); err == nil {
				folder.Jobs[number] = s.readReport(job, folder.Token, now, full[id])
			}
		}
		folders[id] = folder
	}
	return folders
}

func (s Site) readReport(parts []remote.Part, token string, now time.Time, full bool) Report {
	files := files(parts)
	r := Report{Full: full, StopCause: oneLine(Redact(files["stop"], token)), Status: readStatus(Redact(files["status"], token), now)}
	r.Usage, r.Notes = readUsage(files["usage"]), readNotes(Redact(files["notes"], token))
	if launched, ok := files["launched"]; ok {
		r.Launched, r.Age = true, now.Sub(unixTime(launched))
	}
	r.Disk = readDisk(files)
	_, r.Interactive = files["interactive"]
	// On a full disk the file can be made but not filled.
	_, r.SubmitDone = files["submit.exit"]
	r.SubmitKilled = strings.Contains(files["submit.exit"], "signalled")
	if !full {
		return r
	}
	r.Submission = s.Scheduler.ReadSubmission(files["submit.log"])
	r.Ending = s.Scheduler.ReadEnding(files["submit.log"] + files["output"])
	r.SubmitLog, r.Output = lastLines(files["submit.log"], token), lastLines(files["output"], token)
	if r.Status != nil && r.Status.Step == StepServing {
		// A second Jupyter, typed into a terminal, leaves its file in the same folder.
		var runtimeFiles []string
		for _, file := range groups(parts, "runtime") {
			runtimeFiles = append(runtimeFiles, file[0].Text)
		}
		r.Server = locate(files["output"], runtimeFiles, token, r.Status)
	}
	r.Request = readRequest(files["request.json"])
	r.HostKeys = strings.FieldsFunc(files["host-keys"], func(c rune) bool { return c == '\n' })
	if r.Server != nil {
		r.Server.HostKeys = r.HostKeys
	}
	return r
}

func readRequest(text string) *Request {
	var r Request
	if json.Unmarshal([]byte(text), &r) != nil || r.Check() != nil {
		return nil
	}
	return &r
}

// groups splits parts at each one with that name, and drops those before the first.
func groups(parts []remote.Part, name string) [][]remote.Part {
	var all [][]remote.Part
	for _, part := range parts {
		if part.Name == name {
			all = append(all, nil)
		}
		if len(all) > 0 {
			all[len(all)-1] = append(all[len(all)-1], part)
		}
	}
	return all
}

func files(parts []remote.Part) map[string]string {
	byName := map[string]string{}
	for _, part := range parts {
		byName[part.Name] = part.Text
	}
	return byName
}

func unixTime(text string) time.Time { return time.Unix(int64(number(text)), 0) }

// number reads a count, and gives 0 for anything else.
func number(text string) int {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 33)
	if err != nil {
		return 0
	}
	return int(n)
}
