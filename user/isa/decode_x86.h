/* What kind of instruction Zydis has decoded. */
#pragma once

#include <Zydis/Zydis.h>

#include "isa/decode.h"

enum transfer_kind x86_transfer_of(const ZydisDecodedInstruction *decoded);
bool x86_is_padding(const ZydisDecodedInstruction *decoded);
