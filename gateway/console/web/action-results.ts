export interface ActionResults {
  account_revoke: object;
}
