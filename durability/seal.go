package durability

import (
	"encoding/binary"
	"hash/crc32"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// seal appends data and its checksum to dst. JetStream's own hash begins at the
// disk; ours also covers its caches and the way between nodes.
func seal(dst, data []byte) []byte {
	return binary.LittleEndian.AppendUint32(append(dst, data...), crc32.Checksum(data, castagnoli))
}

// unseal returns the data within sealed, and whether it is unchanged.
func unseal(sealed []byte) (data []byte, ok bool) {
	end := len(sealed) - crc32.Size
	if end < 0 {
		return nil, false
	}
	return sealed[:end:end], crc32.Checksum(sealed[:end], castagnoli) == binary.LittleEndian.Uint32(sealed[end:])
}
