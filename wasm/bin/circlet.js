#!/usr/bin/env node
import '../dist/circlet.cjs';
