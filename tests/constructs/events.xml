<cases>
  <case fact="an event handler runs for each message while its scope is active" sends="start:1 tell:a tell:b +9 tell:c" gives="ab@5">
    <scope>
      <eventHandlers>
        <onEvent partnerLink="client" operation="tell" variable="e" messageType="t:Value">
          <scope>
            <show>$e.v</show>
          </scope>
        </onEvent>
      </eventHandlers>
      <sleep>5</sleep>
    </scope>
  </case>

  <case fact="a scope waits for its running event handlers" sends="start:1 tell:1" gives="a@3">
    <scope>
      <eventHandlers>
        <onEvent partnerLink="client" operation="tell" variable="e" messageType="t:Value">
          <correlations><correlation set="key"/></correlations>
          <scope>
            <sequence><sleep>3</sleep><say>a</say></sequence>
          </scope>
        </onEvent>
      </eventHandlers>
      <sleep>1</sleep>
    </scope>
  </case>

  <case fact="instances of an event handler reply each to its own request" sends="start:1 ask:a ask:b" gives="a@1 ab@1 ab@5">
    <scope>
      <eventHandlers>
        <onEvent partnerLink="client" operation="ask" variable="e" messageType="t:Value">
          <scope>
            <sequence><sleep>1</sleep><scope isolated="yes"><sequence><show>$e.v</show><answer to="ask"/></sequence></scope></sequence>
          </scope>
        </onEvent>
      </eventHandlers>
      <sleep>5</sleep>
    </scope>
  </case>

  <case fact="an event can go into parts" sends="start:1 tell:a" gives="a@1">
    <scope>
      <eventHandlers>
        <onEvent partnerLink="client" operation="tell">
          <fromParts><fromPart part="v" toVariable="v"/></fromParts>
          <scope>
            <show>$v</show>
          </scope>
        </onEvent>
      </eventHandlers>
      <sleep>1</sleep>
    </scope>
  </case>

  <case fact="an event can go into an element" sends="start:1 complain:a" gives="a@1">
    <scope>
      <eventHandlers>
        <onEvent partnerLink="client" operation="complain" variable="e" element="t:error">
          <scope>
            <show>$e</show>
          </scope>
        </onEvent>
      </eventHandlers>
      <sleep>1</sleep>
    </scope>
  </case>

  <case fact="an event may use its own scope's correlation set and exchange" sends="start:1 ask:a ask:b" gives="a ab ab@1">
    <scope>
      <eventHandlers>
        <onEvent partnerLink="client" operation="ask" variable="e" messageType="t:Value" messageExchange="mine">
          <correlations><correlation set="own" initiate="yes"/></correlations>
          <scope>
            <messageExchanges><messageExchange name="mine"/></messageExchanges>
            <correlationSets><correlationSet name="own" properties="t:key"/></correlationSets>
            <sequence><show>$e.v</show><answer to="ask" messageExchange="mine"/></sequence>
          </scope>
        </onEvent>
      </eventHandlers>
      <sleep>1</sleep>
    </scope>
  </case>

  <case fact="a fault in an event handler reaches its scope" sends="start:1 tell:1" gives="f">
    <scope>
      <faultHandlers><catchAll><say>f</say></catchAll></faultHandlers>
      <eventHandlers>
        <onEvent partnerLink="client" operation="tell" variable="e" messageType="t:Value">
          <correlations><correlation set="key"/></correlations>
          <scope>
            <throw faultName="t:oops"/>
          </scope>
        </onEvent>
      </eventHandlers>
      <sleep>5</sleep>
    </scope>
  </case>

  <case fact="an alarm rings once" gives="a@5">
    <scope>
      <eventHandlers><onAlarm><for>'PT2S'</for><scope><say>a</say></scope></onAlarm></eventHandlers>
      <sleep>5</sleep>
    </scope>
  </case>

  <case fact="an alarm does not outlive its scope" gives="b@5">
    <scope>
      <eventHandlers><onAlarm><for>'PT2S'</for><scope><say>a</say></scope></onAlarm></eventHandlers>
      <empty/>
    </scope>
    <sleep>5</sleep>
    <say>b</say>
  </case>

  <case fact="repeatEvery first rings after one interval" gives="aa@5">
    <scope>
      <eventHandlers><onAlarm><repeatEvery>'PT2S'</repeatEvery><scope><say>a</say></scope></onAlarm></eventHandlers>
      <sleep>5</sleep>
    </scope>
  </case>

  <case fact="repeatEvery counts from the first ring" gives="aaa@6">
    <scope>
      <eventHandlers><onAlarm><for>'PT1S'</for><repeatEvery>'PT2S'</repeatEvery><scope><say>a</say></scope></onAlarm></eventHandlers>
      <sleep>6</sleep>
    </scope>
  </case>

  <case fact="completed event handlers can be compensated" sends="start:1 tell:a tell:b" gives="ba@1">
    <scope>
      <faultHandlers><catchAll><compensate/></catchAll></faultHandlers>
      <eventHandlers>
        <onEvent partnerLink="client" operation="tell" variable="e" messageType="t:Value">
          <scope>
            <scope><compensationHandler><show>$e.v</show></compensationHandler><empty/></scope>
          </scope>
        </onEvent>
      </eventHandlers>
      <sequence><sleep>1</sleep><throw faultName="t:oops"/></sequence>
    </scope>
  </case>
</cases>
