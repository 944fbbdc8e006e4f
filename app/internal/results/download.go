package results

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"nbferry/app/internal/session"
	"nbferry/notebook/disk"
)

// The names of the output and the errors. A script may give its own any name, and these open with a double click.
const outputName, errorsName = "output.txt", "errors.txt"

// Saved is what a download has left on this computer.
type Saved struct {
	// Folder is empty unless there are Files, which are the names in it.
	Folder string
	Files  []string
	// Missing has a problem for each file that the cluster no longer gives.
	Missing []session.Problem
	// Unfinished is set where the job had not ended, so that the files go only as far as it had got.
	Unfinished bool
}

// A download fills one new folder, which is made when there is something to put in it.
type download struct {
	Job
	Saved
	under, name string
	// prefix begins the names of one task's files.
	prefix string
	// draft is the file that is being written, under a name of its own.
	draft *os.File
}

// Download saves a session's files in a new folder under the given one. A batch job's are exact copies. A job that has no
// output file gets its log, as Logs gives it. With a failure come the files that were whole by then.
func (j Job) Download(ctx context.Context, s session.Session, under string) (Saved, error) {
	d := &download{Job: j, under: under}
	err := d.saveAll(ctx, s)
	d.discardDraft()
	if len(d.Files) > 0 {
		return d.Saved, err
	}
	if d.Folder != "" {
		_ = disk.Remove(d.Folder) // An empty folder does no harm.
	}
	switch {
	case err != nil:
		return Saved{}, err
	case len(d.Missing) > 0:
		return Saved{}, &d.Missing[0]
	}
	return Saved{}, session.NothingToDownload.Problem()
}

func (d *download) saveAll(ctx context.Context, s session.Session) error {
	if s.Work == nil {
		d.note(s)
		return d.saveLog(ctx)
	}
	if s.Sweep() != nil {
		return d.saveTasks(ctx, s)
	}
	for _, file := range []session.JobFile{session.ResultFile, session.OutputFile, session.ErrorFile} {
		err := d.save(ctx, file)
		if p, ok := errors.AsType[*session.Problem](err); ok && (p.Code == session.JobFileMissing || p.Code == session.JobFileUnreadable) {
			d.discardDraft()
			d.Missing = append(d.Missing, *p)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (d *download) note(s session.Session) {
	if d.Unfinished = d.Unfinished || s.State != session.Ended; d.prefix == "" {
		d.name = folderName(s)
	}
}

func (d *download) save(ctx context.Context, file session.JobFile) error {
	s, err := d.copy(ctx, file, func(first session.FilePiece) (io.Writer, error) {
		if d.note(first.Session); file == session.ErrorFile && first.Size == 0 {
			return io.Discard, nil
		}
		return d, d.newDraft()
	})
	switch {
	case err != nil:
		return err
	case file == session.ResultFile:
		return d.keepDraft(safeName(stem(s.Path(file))) + ".ipynb")
	case file == session.ErrorFile:
		return d.keepDraft(errorsName)
	case s.Path(file) == "":
		d.note(s)
		return d.saveLog(ctx)
	}
	return d.keepDraft(outputName)
}

func (d *download) saveLog(ctx context.Context) error {
	var done int64
	for chunk := (session.LogChunk{More: true}); chunk.More; {
		from := chunk.Next
		var err error
		if chunk, err = d.Broker.Logs(ctx, d.Caller, d.ID, from); err != nil {
			return err
		}
		// The broker answers one who follows the output with nothing while the connection is down.
		if from > 0 && chunk.Next == from && !chunk.Ended {
			return session.JobFileCutOff.Problem()
		}
		if chunk.Text == "" {
			continue
		}
		if d.draft == nil {
			if err := d.newDraft(); err != nil {
				return err
			}
		}
		if _, err := io.WriteString(d, chunk.Text); err != nil {
			return err
		}
		done += int64(len(chunk.Text))
		d.report(done, 0)
	}
	return d.keepDraft(outputName)
}

// makeFolder takes the first name that is free. Only the user may enter it, as output can hold secrets.
func (d *download) makeFolder() error {
	if err := os.MkdirAll(d.under, 0o700); err != nil {
		return err
	}
	for number, name := 2, d.name; ; number, name = number+1, fmt.Sprintf("%s (%d)", d.name, number) {
		folder := filepath.Join(d.under, name)
		err := os.Mkdir(folder, 0o700)
		if err == nil {
			d.Folder = folder
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

func (d *download) newDraft() (err error) {
	if d.discardDraft(); d.Folder == "" {
		err = d.makeFolder()
	}
	if err == nil {
		d.draft, err = os.CreateTemp(d.Folder, "*.part")
	}
	return d.unwritable(err)
}

// Write adds to the draft.
func (d *download) Write(data []byte) (int, error) {
	n, err := d.draft.Write(data)
	return n, d.unwritable(err)
}

// keepDraft gives the draft its name, if there is one.
func (d *download) keepDraft(name string) error {
	if d.draft == nil {
		return nil
	}
	name = d.prefix + name
	err := errors.Join(d.draft.Sync(), d.draft.Close())
	if err == nil {
		err = disk.Rename(d.draft.Name(), filepath.Join(d.Folder, name))
	}
	if err == nil {
		d.draft, d.Files = nil, append(d.Files, name)
	}
	return d.unwritable(err)
}

func (d *download) discardDraft() {
	if d.draft != nil {
		_, _ = d.draft.Close(), disk.Remove(d.draft.Name()) // Its name says that it is not whole.
		d.draft = nil
	}
}

func (d *download) unwritable(err error) error {
	if err == nil {
		return nil
	}
	return session.DownloadUnwritable.OrInUse(cmp.Or(d.Folder, d.under), err)
}
