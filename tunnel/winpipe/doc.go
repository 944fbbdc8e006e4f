// Package winpipe connects to a named pipe on Windows, after checking whose it is. It knows nothing of what is sent there.
package winpipe
