package testbed

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"sync"
	"time"
)

var codeLock sync.Mutex

// Code returns a one-time code (RFC 6238) for a user made with TOTP. The server takes each code
// once and in order, so every call moves on a step; it accepts 100 steps ahead of the clock.
func (u *User) Code() string {
	codeLock.Lock()
	u.codes = max(u.codes+1, time.Now().Unix()/30)
	step := u.codes
	codeLock.Unlock()

	mac := hmac.New(sha1.New, u.secret)
	mac.Write(binary.BigEndian.AppendUint64(nil, uint64(step)))
	sum := mac.Sum(nil)
	return fmt.Sprintf("%06d", binary.BigEndian.Uint32(sum[sum[19]&0xf:])&0x7fffffff%1_000_000)
}
