description: The 18 models of Lima (2022).
baseline: UnfairLR
models:
  UnfairLR: {method: logistic}
  UnfairLR-decay: {method: logistic, decay: true}
  Zhang4DP: {method: zhang, definition: dp}
  Zhang4EqOdds: {method: zhang, definition: eq_odds, alpha_schedule: inverse}
  Zhang4EqOpp: {method: zhang, definition: eq_opp}
  LAFTR4DP-0.2: {method: laftr, definition: dp, gamma: 0.2}
  LAFTR4DP-0.5: {method: laftr, definition: dp, gamma: 0.5}
  LAFTR4DP-0.7: {method: laftr, definition: dp, gamma: 0.7}
  LAFTR4DP-1.0: {method: laftr, definition: dp, gamma: 1.0}
  LAFTR4EqOdds-0.2: {method: laftr, definition: eq_odds, gamma: 0.2}
  LAFTR4EqOdds-0.5: {method: laftr, definition: eq_odds, gamma: 0.5}
  LAFTR4EqOdds-0.7: {method: laftr, definition: eq_odds, gamma: 0.7}
  LAFTR4EqOdds-1.0: {method: laftr, definition: eq_odds, gamma: 1.0}
  LAFTR4EqOpp-0.2: {method: laftr, definition: eq_opp, gamma: 0.2}
  LAFTR4EqOpp-0.5: {method: laftr, definition: eq_opp, gamma: 0.5}
  LAFTR4EqOpp-0.7: {method: laftr, definition: eq_opp, gamma: 0.7}
  LAFTR4EqOpp-1.0: {method: laftr, definition: eq_opp, gamma: 1.0}
  BEUTEL4DP: {method: beutel, definition: dp}
