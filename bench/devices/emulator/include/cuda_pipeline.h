// Only the primitives of the pipeline interface are emulated.
#pragma once
#include "cuda_pipeline_primitives.h"
