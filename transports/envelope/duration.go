package envelope

import (
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/hubbub-mq/hubbub/hub/code"
)

const (
	day          = 24 * time.Hour
	durationForm = `a duration with a unit, such as "500ms", "30s", "5m", "12h" or "7d"`
)

// A Duration is a length of time, written with a unit: "30s", "7d".
type Duration time.Duration

// ParseDuration reads what [time.ParseDuration] does, and days before that:
// "1d12h". It refuses a sign.
func ParseDuration(s string) (time.Duration, error) {
	days, rest, hasDays := strings.Cut(s, "d")
	if !hasDays {
		days, rest = "0", s
	} else if rest == "" {
		rest = "0"
	}
	hourPerDay, daysErr := time.ParseDuration(days + "h")
	d, restErr := time.ParseDuration(rest)
	if daysErr != nil || restErr != nil || strings.Trim(days, "0123456789.") != "" ||
		strings.ContainsAny(s, "+-") || hourPerDay > (math.MaxInt64-d)/24 {
		return 0, code.BadRequest.Errorf("%.40q is not %s", s, durationForm)
	}
	return 24*hourPerDay + d, nil
}

// FormatDuration writes d as people do: "1m" and "7d", not "1m0s" and "168h0m0s".
func FormatDuration(d time.Duration) string {
	if d >= day {
		days := strconv.FormatInt(int64(d/day), 10) + "d"
		if d%day == 0 {
			return days
		}
		return days + FormatDuration(d%day)
	}
	s := d.String()
	if d >= time.Minute && d%time.Minute == 0 {
		s = strings.TrimSuffix(s, "0s")
		if d%time.Hour == 0 {
			s = strings.TrimSuffix(s, "0m")
		}
	}
	return s
}

func (d Duration) String() string { return FormatDuration(time.Duration(d)) }

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// UnmarshalJSON fails with the kind of error to which the decoder adds the field's name.
func (d *Duration) UnmarshalJSON(data []byte) error {
	text := "0" // null leaves it so
	if json.Unmarshal(data, &text) != nil || d.UnmarshalText([]byte(text)) != nil {
		return &json.UnmarshalTypeError{Value: string(data), Type: reflect.TypeFor[Duration]()}
	}
	return nil
}
