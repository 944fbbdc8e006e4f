package local

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	"nbferry/notebook/disk"
	"nbferry/notebook/tree"
)

var errChanged = &tree.Failure{Cause: tree.Changed}

// naming is held from the last look at a name until it has been taken, as two that differ may be one to the file system.
var naming sync.Mutex

// Do implements tree.Tree. Nothing on this computer is ever renamed or deleted, so those verbs fail.
func (Tree) Do(ctx context.Context, ops []tree.Op) ([]tree.Result, error) {
	results := make([]tree.Result, len(ops))
	var root *os.Root
	defer func() { closeRoot(root) }()
	for i := range ops {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		err := checkName(ops[i].Path)
		if ops[i].Verb == tree.MakeAll {
			results[i].Failure = failureOf(os.MkdirAll(ops[i].Root, 0o777))
			continue
		}
		if err == nil && (root == nil || root.Name() != ops[i].Root) {
			closeRoot(root)
			root, err = os.OpenRoot(ops[i].Root)
		}
		if err == nil {
			err = (&operation{ctx, root, &ops[i], &results[i]}).run()
		}
		results[i].Failure = failureOf(err)
	}
	return results, context.Cause(ctx)
}

func closeRoot(root *os.Root) {
	if root != nil {
		_ = root.Close()
	}
}

type operation struct {
	ctx  context.Context
	root *os.Root
	*tree.Op
	result *tree.Result
}

func (o *operation) run() error {
	switch o.Verb {
	case tree.Read:
		return o.reading(func(file *os.File) error {
			o.result.Data = make([]byte, min(tree.BlockSize, o.Size-o.Offset))
			_, err := file.ReadAt(o.result.Data, o.Offset)
			return err
		})
	case tree.Sums:
		return o.reading(o.takeSums)
	case tree.Put:
		return o.put()
	case tree.Begin:
		return o.begin()
	case tree.Write:
		return o.with(o.partial(), os.O_WRONLY, 0, o.writeData)
	case tree.Commit:
		return o.commit()
	case tree.Discard:
		return o.discard()
	case tree.SetTime:
		return o.setTime(o.Path)
	default:
		return errors.ErrUnsupported
	}
}

func (o *operation) partial() string {
	sum := tree.SumOf([]byte(path.Base(o.Path)))
	return path.Join(path.Dir(o.Path), tree.PartialPrefix+hex.EncodeToString(sum[:]))
}

func (o *operation) with(name string, flags int, mode fs.FileMode, use func(*os.File) error) error {
	return o.retry(func() error {
		file, err := o.root.OpenFile(name, flags, mode)
		if err != nil {
			return err
		}
		return cmp.Or(use(file), file.Close())
	})
}

// retry waits for another program to let go of the file, or of its partial one.
func (o *operation) retry(action func() error) error {
	return disk.Retry(action, filepath.Join(o.Root, o.Path), filepath.Join(o.Root, o.partial()))
}

func (o *operation) setTime(name string) error {
	return o.retry(func() error { return o.root.Chtimes(name, time.Time{}, time.Unix(0, o.ModifiedAt)) })
}

// is fails unless that is the entry, as it was.
func is(e *tree.Entry, info fs.FileInfo, err error) error {
	if err == nil && (kindOf(info) != e.Kind || e.Kind == tree.File && (info.Size() != e.Size || info.ModTime().UnixNano() != e.ModifiedAt)) {
		return errChanged
	}
	return err
}

func (o *operation) reading(take func(*os.File) error) error {
	return o.with(o.Path, os.O_RDONLY, 0, func(file *os.File) error {
		err := take(file)
		info, unseen := file.Stat()
		return cmp.Or(is(&o.Entry, info, unseen), err)
	})
}

var blocks = sync.Pool{New: func() any { return new([tree.BlockSize]byte) }}

func (o *operation) blockSums(file *os.File) (sums []byte, _ error) {
	block := blocks.Get().(*[tree.BlockSize]byte)
	defer blocks.Put(block)
	for o.ctx.Err() == nil {
		n, err := io.ReadFull(file, block[:])
		if n > 0 {
			sum := tree.SumOf(block[:n])
			sums = append(sums, sum[:]...)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return sums, nil
		} else if err != nil {
			return nil, err
		}
	}
	return nil, o.ctx.Err()
}

func (o *operation) takeSums(file *os.File) (err error) {
	o.result.Data, err = o.blockSums(file)
	return err
}

// hasSum makes a check that a file has that content.
func (o *operation) hasSum(want tree.Sum) func(*os.File) error {
	return func(file *os.File) error {
		sums, err := o.blockSums(file)
		if err == nil && tree.SumOf(sums) != want {
			return errChanged
		}
		return err
	}
}

func (o *operation) writeData(file *os.File) error {
	_, err := file.WriteAt(o.Data, o.Offset)
	return err
}

// checkOver fails unless what has the name is what the caller has seen there.
func (o *operation) checkOver() error {
	info, err := o.root.Lstat(o.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && o.Over.Kind == tree.Absent:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return errChanged
	case err == nil && o.Over.Kind == tree.Absent && !spelledSo(filepath.Join(o.Root, o.Path)):
		return &tree.Failure{Cause: tree.SameName}
	case err == nil && o.Over.Kind == tree.Link:
		if target, _ := o.root.Readlink(o.Path); filepath.ToSlash(target) != o.Over.Target {
			return errChanged
		}
	}
	return is(&o.Over, info, err)
}

// takeName gives the partial file its time, and then its name.
func (o *operation) takeName() error {
	if o.Kind == tree.File {
		_ = o.setTime(o.partial()) // Some file systems have no times to set.
	}
	// Each try checks afresh, as the program that had the old file open may have saved it.
	return o.retry(o.checkAndRename)
}

func (o *operation) checkAndRename() error {
	partial := o.partial()
	info, err := o.root.Lstat(partial)
	if err == nil && o.Over.Sum != (tree.Sum{}) {
		err = o.with(o.Path, os.O_RDONLY, 0, o.hasSum(o.Over.Sum))
	}
	if err != nil {
		return err
	}
	o.result.Stamp = stampOf(info)
	naming.Lock()
	defer naming.Unlock()
	if err := o.checkOver(); err != nil {
		return err
	}
	return o.refusingName(o.root.Rename(partial, o.Path), partial)
}

// refusingName tells the error of a file system that calls a name which it cannot hold missing, although what is needed is there.
func (o *operation) refusingName(err error, needed string) error {
	if errors.Is(err, fs.ErrNotExist) {
		if _, lacking := o.root.Lstat(needed); lacking == nil {
			return &tree.Failure{Cause: tree.BadName}
		}
	}
	return err
}

func (o *operation) finish(file *os.File, durable bool) error {
	if o.Over.Kind == tree.File {
		_ = file.Chmod(o.Mode) // Some file systems have no modes.
	} else if o.Mode&0o600 != 0o600 {
		// A large one could be read and written until now.
		if info, err := file.Stat(); err == nil {
			_ = file.Chmod(info.Mode() & o.Mode)
		}
	}
	if durable || o.Over.Kind != tree.Absent {
		return file.Sync()
	}
	return nil
}

func (o *operation) put() error {
	if o.Kind == tree.Folder {
		return o.putFolder()
	}
	err := o.makePartial()
	if errors.Is(err, fs.ErrExist) {
		if err = o.discard(); err == nil {
			err = o.makePartial()
		}
	}
	if err == nil {
		err = o.takeName()
	}
	if err != nil {
		_ = o.discard()
	}
	return err
}

func (o *operation) putFolder() error {
	err := o.refusingName(o.root.Mkdir(o.Path, o.Mode|0o700), path.Dir(o.Path))
	if errors.Is(err, fs.ErrExist) && !spelledSo(filepath.Join(o.Root, o.Path)) {
		return &tree.Failure{Cause: tree.SameName}
	} else if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := o.root.Lstat(o.Path)
	return is(&o.Entry, info, err)
}

func (o *operation) makePartial() error {
	if o.Kind == tree.File {
		return o.with(o.partial(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, o.Mode, func(file *os.File) error {
			return cmp.Or(o.writeData(file), o.finish(file, o.Durable))
		})
	}
	err := o.root.Symlink(filepath.FromSlash(o.Target), o.partial())
	if failure := failureOf(err); err != nil && !errors.Is(err, fs.ErrExist) && !failure.Has(tree.Full) {
		return &tree.Failure{Cause: tree.NoLinks, Detail: failure.Detail}
	}
	return err
}

func (o *operation) begin() error {
	if err := o.retry(o.checkOver); err != nil {
		return err
	}
	return o.with(o.partial(), os.O_RDWR|os.O_CREATE, o.Mode|0o600, func(file *os.File) error {
		info, err := file.Stat()
		if err == nil && info.Size() > o.Size {
			err = file.Truncate(o.Size)
		}
		return cmp.Or(err, o.takeSums(file))
	})
}

func (o *operation) commit() error {
	err := o.with(o.partial(), os.O_RDWR, 0, func(file *os.File) error { return cmp.Or(o.hasSum(o.Sum)(file), o.finish(file, true)) })
	if err != nil {
		return err
	}
	return o.takeName()
}

func (o *operation) discard() error {
	if err := o.retry(func() error { return o.root.Remove(o.partial()) }); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
