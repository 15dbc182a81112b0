// node tests.mjs FIRMWARE.uf2 ADDRESS_OF_ITS_MEMCPY

import './cables.test.js';
import './cpu.test.js';
import './dma.test.js';
import './firmware.test.js';
import './limits.test.js';
import './node.test.js';
import './pio.test.js';
import './timers.test.js';
