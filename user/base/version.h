#pragma once

#define TALLYPROF_VERSION "0.1.0"
