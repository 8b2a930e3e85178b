#include "textflag.h"

TEXT ·Flush(SB), NOSPLIT, $0-0
	RET
