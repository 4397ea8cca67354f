<cases xmlns:t="urn:t" xmlns:ref="http://docs.oasis-open.org/wsbpel/2.0/serviceref" xmlns:wsa="http://www.w3.org/2005/08/addressing">
  <case fact="invoke sends, and waits for an answer if there is one" gives="tell(1) ask(1) 1">
    <invoke partnerLink="partner" operation="tell" inputVariable="in"/>
    <invoke partnerLink="partner" operation="ask" inputVariable="in" outputVariable="out"/>
    <show>$out.v</show>
  </case>

  <case fact="toParts and fromParts carry several parts" gives="pair(012) 0o">
    <invoke partnerLink="partner" operation="pair">
      <toParts><toPart part="order" fromVariable="order"/><toPart part="v" fromVariable="n"/></toParts>
      <fromParts><fromPart part="v" toVariable="log"/><fromPart part="order" toVariable="other"/></fromParts>
    </invoke>
    <show>$other/@id</show>
  </case>

  <case fact="an element variable stands for a message of one element part" gives="complain(a) b">
    <scope>
      <variables><variable name="e" element="t:error"><from>'a'</from></variable></variables>
      <sequence>
        <invoke partnerLink="partner" operation="complain" inputVariable="e"/>
        <say>b</say>
      </sequence>
    </scope>
  </case>

  <case fact="an invoke catches its partner's declared fault" sends="start:refuse" gives="ask(refuse) no">
    <invoke partnerLink="partner" operation="ask" inputVariable="in" outputVariable="out"><catch faultName="t:refused" faultVariable="f" faultMessageType="t:Error"><show>$f.error</show></catch></invoke>
  </case>

  <case fact="an undeclared fault is named after its detail" sends="start:crash" gives="ask(crash) !crash(no)">
    <invoke partnerLink="partner" operation="ask" inputVariable="in" outputVariable="out"/>
  </case>

  <case fact="a reply can be a fault" bare="yes" gives="!refused(no)">
    <start/>
    <set to="$error.error">'no'</set>
    <reply partnerLink="client" operation="start" faultName="t:refused" variable="error"/>
  </case>

  <case fact="an assigned endpoint redirects calls" gives="urn:elsewhere/tell(1) a">
    <assign><copy><from><literal><ref:service-ref><wsa:EndpointReference><wsa:Address>urn:elsewhere</wsa:Address></wsa:EndpointReference></ref:service-ref></literal></from><to partnerLink="partner"/></copy></assign>
    <invoke partnerLink="partner" operation="tell" inputVariable="in"/>
    <say>a</say>
  </case>

  <case fact="an unknown kind of endpoint reference is refused" gives="!unsupportedReference">
    <assign><copy><from><literal><ref:service-ref><t:error/></ref:service-ref></literal></from><to partnerLink="partner"/></copy></assign>
  </case>

  <case fact="a reply needs a request" gives="!missingRequest">
    <if><condition>false()</condition><receive partnerLink="client" operation="ask" variable="in"><correlations><correlation set="key"/></correlations></receive></if>
    <answer to="ask"/>
  </case>

  <case fact="a request needs a reply" bare="yes" gives="!missingReply">
    <start/>
    <if><condition>false()</condition><answer to="start"/></if>
  </case>

  <case fact="a scope cannot end with its own exchange open" sends="start:1 ask:1" gives="a a">
    <scope>
      <messageExchanges><messageExchange name="own"/></messageExchanges>
      <faultHandlers><catch faultName="bpel:missingReply"><sequence><say>a</say><answer to="ask" messageExchange="own"/></sequence></catch></faultHandlers>
      <receive partnerLink="client" operation="ask" variable="in" messageExchange="own"><correlations><correlation set="key"/></correlations></receive>
    </scope>
  </case>

  <case fact="message exchanges keep two requests apart" sends="start:1 ask:1 ask:1" gives="a ab ab">
    <receive partnerLink="client" operation="ask" variable="in" messageExchange="first"><correlations><correlation set="key"/></correlations></receive>
    <receive partnerLink="client" operation="ask" variable="in" messageExchange="second"><correlations><correlation set="key"/></correlations></receive>
    <say>a</say>
    <answer to="ask" messageExchange="second"/>
    <say>b</say>
    <answer to="ask" messageExchange="first"/>
  </case>

  <case fact="one exchange holds one request" sends="start:1 ask:1 ask:1" gives="!conflictingRequest !conflictingRequest !conflictingRequest">
    <receive partnerLink="client" operation="ask" variable="in"><correlations><correlation set="key"/></correlations></receive>
    <receive partnerLink="client" operation="ask" variable="in"><correlations><correlation set="key"/></correlations></receive>
    <answer to="ask"/>
  </case>

  <case fact="two like receives conflict" gives="!conflictingReceive">
    <flow>
      <receive partnerLink="client" operation="tell" variable="in"><correlations><correlation set="key"/></correlations></receive>
      <receive partnerLink="client" operation="tell" variable="in"><correlations><correlation set="key"/></correlations></receive>
    </flow>
  </case>

  <case fact="a message that fits two unlike receives is ambiguous" sends="start:1 tell:1 tell:1" gives="!ambiguousReceive">
    <receive partnerLink="client" operation="tell" variable="in"><correlations><correlation set="spare" initiate="yes"/></correlations></receive>
    <flow>
      <receive partnerLink="client" operation="tell" variable="in"><correlations><correlation set="key"/></correlations></receive>
      <receive partnerLink="client" operation="tell" variable="in"><correlations><correlation set="spare"/></correlations></receive>
    </flow>
  </case>

  <case fact="correlation routes each message to its instance" sends="start:a start:b tell:b tell:a" gives="b a">
    <receive partnerLink="client" operation="tell" variable="in"><correlations><correlation set="key"/></correlations></receive>
    <show>$in.v</show>
  </case>

  <case fact="a message that comes early is kept" sends="start:1 tell:1" gives="a@5">
    <sleep>5</sleep>
    <receive partnerLink="client" operation="tell" variable="in"><correlations><correlation set="key"/></correlations></receive>
    <say>a</say>
  </case>

  <case fact="a correlation set is initiated once" gives="!correlationViolation">
    <invoke partnerLink="partner" operation="tell" inputVariable="in"><correlations><correlation set="key" initiate="yes"/></correlations></invoke>
  </case>

  <case fact="a correlation set is initiated before use" gives="!correlationViolation">
    <invoke partnerLink="partner" operation="tell" inputVariable="in"><correlations><correlation set="spare" initiate="no"/></correlations></invoke>
  </case>

  <case fact="an outgoing message must match its set" gives="!correlationViolation">
    <set to="$in.v">2</set>
    <invoke partnerLink="partner" operation="tell" inputVariable="in"><correlations><correlation set="key" initiate="join"/></correlations></invoke>
  </case>

  <case fact="an invoke initiates a set for its callback" sends="start:1 tell:3 tell:2" gives="ask(2) 2">
    <set to="$in.v">2</set>
    <invoke partnerLink="partner" operation="ask" inputVariable="in" outputVariable="out"><correlations><correlation set="spare" initiate="yes" pattern="request-response"/></correlations></invoke>
    <receive partnerLink="client" operation="tell" variable="in"><correlations><correlation set="spare"/></correlations></receive>
    <show>$in.v</show>
  </case>

  <case fact="either of two start activities creates the instance that the other joins" sends="tell:a start:b tell:b start:a" bare="yes" gives="bb aa">
    <flow>
      <receive partnerLink="client" operation="tell" variable="in" createInstance="yes"><correlations><correlation set="key" initiate="join"/></correlations></receive>
      <receive partnerLink="client" operation="start" variable="out" createInstance="yes"><correlations><correlation set="key" initiate="join"/></correlations></receive>
    </flow>
    <show>concat($in.v, $out.v)</show>
    <answer to="start"/>
  </case>

  <case fact="pick takes a message that comes in time" sends="start:1 +4 tell:1" gives="m@4">
    <pick>
      <onMessage partnerLink="client" operation="tell" variable="in">
        <correlations><correlation set="key"/></correlations>
        <say>m</say>
      </onMessage>
      <onAlarm><for>'PT5S'</for><say>t</say></onAlarm>
    </pick>
  </case>

  <case fact="pick takes the alarm otherwise" sends="start:1 +6 tell:1" gives="t@5">
    <pick>
      <onMessage partnerLink="client" operation="tell" variable="in">
        <correlations><correlation set="key"/></correlations>
        <say>m</say>
      </onMessage>
      <onAlarm><for>'PT5S'</for><say>t</say></onAlarm>
    </pick>
  </case>

  <case fact="pick can create the instance" sends="ask:1" bare="yes" gives="b">
    <pick createInstance="yes">
      <onMessage partnerLink="client" operation="start" variable="in">
        <sequence><say>a</say><answer to="start"/></sequence>
      </onMessage>
      <onMessage partnerLink="client" operation="ask" variable="in">
        <sequence><say>b</say><answer to="ask"/></sequence>
      </onMessage>
    </pick>
  </case>
</cases>
